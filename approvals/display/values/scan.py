"""Splits text into what can be shown as it is and what would deceive the eye. Every pattern here is linear."""

import re
from collections.abc import Iterator
from enum import Enum

import regex

LONG_RUN_OF_LINE_BREAKS = 5
LONG_RUN_OF_SPACES = 40
_TAB_WIDTH = 4


class Kind(Enum):
    PLAIN = "plain"
    HIDDEN = "hidden"  # One invisible character, perhaps repeated.
    BLANK = "blank"  # Enough blank space to push what follows out of sight.
    LOOKALIKE = "lookalike"  # A letter from another script than the rest of its word.


Piece = tuple[Kind, str]

_PICTURE = r"\p{Extended_Pictographic}"
_JOINING_SCRIPTS = (
    "Arabic", "Syriac", "Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu", "Kannada",
    "Malayalam", "Sinhala",
)  # fmt: skip
_JOINS = "[" + "".join(rf"\p{{scx={script}}}" for script in _JOINING_SCRIPTS) + "]"
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in code) for code in ("gbeng", "gbsct", "gbwls"))

# Invisible characters that ordinary writing needs, in the places where it needs them.
_ORDINARY = "|".join(
    [
        rf"(?<={_PICTURE})[\ufe0e\ufe0f]",
        r"(?<=[0-9#*])\ufe0f(?=\u20e3)",
        rf"(?<={_PICTURE}[\ufe0f\p{{Emoji_Modifier}}]?)\u200d(?={_PICTURE})",
        rf"(?<=\U0001f3f4)(?:{_FLAGS})\U000e007f",
        rf"(?<={_JOINS})[\u200c\u200d](?={_JOINS})",
        r"(?<=[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}])\u3000(?!\u3000)",
        r"\p{Prepended_Concatenation_Mark}",
        r"\r(?=\n)",
    ]
)
_INVISIBLE = r"[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\U0001d159]--[ \t\n]]"
# A tall stack of accents can be drawn over the lines around it.
_STACKED_ACCENT = r"\p{Mn}(?<=\p{Mn}{5})"
_SUSPECT = regex.compile(
    r"(?P<blank>(?:[ \t\n]++|\r\n)++)(?<=[ \t\n\r]{5})"
    rf"|(?={_INVISIBLE}|{_STACKED_ACCENT})(?:{_ORDINARY}|(?P<hidden>.)(?P=hidden)*+)",
    regex.V1 | regex.DOTALL,
)

# Text without any of this has nothing hidden or blank to mark.
_MAYBE_HIDDEN = regex.compile(rf"{_INVISIBLE}|\p{{Mn}}", regex.V1)
_MAYBE_LONG_BLANK = re.compile(r"\n(?:[ \t]*+\n){4}|\t[ \t]{9}| \t| {40}")

_WORD = regex.compile(r"[\p{L}\p{M}]++")
_LATIN = regex.compile(r"\p{Latin}")
# Only the Greek letters that pass for Latin ones, so that units such as the microsecond raise no alarm.
_PASSES_FOR_LATIN = regex.compile(
    r"[\p{Cyrillic}\p{Armenian}\p{Cherokee}\u0391\u0392\u0395-\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4"
    r"\u03a5\u03a7\u03b1\u03b9\u03ba\u03bd\u03bf\u03c1\u03c5\u03f2\u03f3]"
)


def scan(text: str) -> Iterator[Piece]:
    """Yields the pieces of `text` in order. Joined, they give `text` again."""
    if not _MAYBE_HIDDEN.search("".join(set(text))) and not _MAYBE_LONG_BLANK.search(text):
        yield from _split_lookalikes(text)
        return
    start = 0
    for match in _SUSPECT.finditer(text):
        if match["hidden"]:
            kind, end = Kind.HIDDEN, match.end()
        elif match["blank"] and (length := _long_blank_length(match[0])):
            kind, end = Kind.BLANK, match.start() + length
        else:
            continue
        yield from _split_lookalikes(text[start : match.start()])
        yield kind, text[match.start() : end]
        start = end
    yield from _split_lookalikes(text[start:])


def _long_blank_length(run: str) -> int:
    """Returns how much of this blank run a marker should replace, which is none if it is short."""
    *lines, indent = run.split("\n")
    if _width(indent) >= LONG_RUN_OF_SPACES:
        return len(run)
    if len(lines) >= LONG_RUN_OF_LINE_BREAKS or any(_width(line) >= LONG_RUN_OF_SPACES for line in lines):
        return len(run) - len(indent)
    return 0


def _width(blank: str) -> int:
    return len(blank) + blank.count("\t") * (_TAB_WIDTH - 1)


def _split_lookalikes(text: str) -> Iterator[Piece]:
    start = 0
    if not text.isascii() and _PASSES_FOR_LATIN.search(text):
        for word in _WORD.finditer(text):
            latin = [letter.start() for letter in _LATIN.finditer(word[0])]
            if not latin:
                continue
            other = [letter.start() for letter in _PASSES_FOR_LATIN.finditer(word[0])]
            for offset in min(other, latin, key=len):
                position = word.start() + offset
                if position > start:
                    yield Kind.PLAIN, text[start:position]
                yield Kind.LOOKALIKE, text[position]
                start = position + 1
    if start < len(text):
        yield Kind.PLAIN, text[start:]
