"""Writes a card's title where there is no markup: in an export, a mail or a chat.

A text stands in “…”, and any other value in «…». Only characters that are known to be ordinary are written as they
are, since very many look like a closing quote. The rest are spelled out, so two values never read the same.
"""

from collections.abc import Callable, Iterator

import regex

from approvals.display.values import titles
from approvals.display.values.masks import MASK
from approvals.display.values.scan import Kind, scan
from approvals.display.values.text import spelled_out
from approvals.gists import Title, TitleValue

_LONGEST_SPELLED = 2 * titles.LONGEST_VALUE
_ORDINARY = regex.compile(
    r"""
      [[\p{L}\p{Nd}\p{Sc}]--[\p{Lm}\u05f2\u1426\ua78b\ua78c\uff04]]
    | [\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]
    | [[!-~]--["'`\[(]] | \[(?!U\+) | \((?!at\))
    | (?<=\S)\x20(?=\S)
    | (?<=[\p{L}\p{M}\p{Extended_Pictographic}])[\p{M}\u200c\u200d]
    | (?<=[\p{L}\p{Nd}])['\u2019](?=[\p{L}\x20])
    | [\u00a1\u00b0\u00b7\u00bf\u060c\u061f\u0964\u2013\u2014\u3001\u3002\u3005\u30fb\u30fc]
    | [\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]
    """,
    regex.V1 | regex.VERBOSE,
)
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}]")
# What could start markup, a command, a mention or a link in some service. No escaping works in them all.
_ACTIVE = regex.compile(
    r"""["#$&*<=>@\[\\\]^`{|}~\u3002] | [.:](?!\x20|\Z) | (?<![^\W_])[-_/] | [-_/](?![^\W_])""", regex.VERBOSE
)
# Some services take a full-width at sign or full stop for the real one. None of these is ordinary in a value.
_SWAPS = {"@": "(at)", ".": "\u2024", "\u3002": "\ufe12", ":": "\u2236"}
_TO_FULL_WIDTH = 0xFEE0


def as_text(parts: Title) -> str:
    return _written(parts, str)


def as_inert_text(parts: Title) -> str:
    """For mail and chat: whatever could act there is swapped for a look-alike."""
    return _written(parts, _defused)


def _defused(text: str) -> str:
    return _ACTIVE.sub(lambda sign: _SWAPS.get(sign[0]) or chr(ord(sign[0]) + _TO_FULL_WIDTH), text)


def _written(parts: Title, finish: Callable[[str], str]) -> str:
    return "".join(finish(spelled_out(part)) if isinstance(part, str) else _value(part, finish) for part in parts)


def _value(value: TitleValue, finish: Callable[[str], str]) -> str:
    if value.kind == "list":
        items = [_value(each, finish) for each in value.items] + ([f"… +{value.more}"] if value.more else [])
        return f"«{', '.join(items)}»"
    if value.kind != "text":
        return f"«{titles.wording(value)}»"
    shown, is_cut = "", bool(value.more)
    for sign in _signs(value.pieces):
        if len(shown) + len(sign) > _LONGEST_SPELLED:
            is_cut = True
            break
        shown += sign
    quoted = f"“{finish(shown)}{'…' if is_cut else ''}”"
    # Left to itself, a right-to-left word drags the quotes and the values beside it into its own order.
    return f"\u2066{quoted}\u2069" if _RIGHT_TO_LEFT.search(quoted) else quoted


def _signs(pieces: tuple[str, ...]) -> Iterator[str]:
    """Yields what stands for each character, and a mask between two pieces."""
    whole, at = MASK.join(pieces), 0
    for place, piece in enumerate(pieces):
        if place:
            yield MASK
            at += len(MASK)
        for kind, run in scan(piece):
            for sign in run:
                is_ordinary = kind is Kind.PLAIN and _ORDINARY.match(whole, at)
                yield sign if is_ordinary else "↵" if sign == "\n" else _code(sign)
                at += 1


def _code(sign: str) -> str:
    return f"[U+{ord(sign):04X}]"
