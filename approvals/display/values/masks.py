"""Finds and masks the parts of a text that look like secrets.

The agent chooses the text, so it chooses what is masked. A mask therefore covers one short word of plain ASCII, never
blank space, a quote, or anything with which a shell or a query starts a second command.
"""

import re
from collections.abc import Iterator
from html import escape

from django.utils.translation import gettext as _, ngettext

MASK = "\N{BULLET}" * 4
LONGEST = 2048
OPENING = '<label class="secret">'

_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|private|secret)[-_ ]?key)"
_NAMES_A_SECRET = re.compile(rf"(?:{_NAME}|\bpass|authorization|cookie)\Z", re.IGNORECASE)
# It does not start like a path, an option, a variable or an address.
_WORD = r"(?![-/~.*]|[a-z]{2,12}://|(?i:bearer|basic|true|false|null|none)\b)[\w.+/=@%^*!~-]{4,}+"
_LEADING_WORD = re.compile(rf"(?:(?i:bearer|basic|token) )?({_WORD})", re.ASCII)
_NAMED = re.compile(rf"""{_NAME}(?:\\?["']?(?:=|: ?)\\?["']?| (?:= )?["'])({_WORD})""", re.ASCII | re.IGNORECASE)
_OPTION = re.compile(rf"--[a-z-]{{0,20}}{_NAME} ({_WORD})", re.ASCII)
_SCHEME = re.compile(rf"(?:Bearer|bearer|(?<=: )Basic) ({_WORD})", re.ASCII)
_IN_ADDRESS = re.compile(r"://[\w.%-]{0,64}+:([\w.%+=!*~-]++)@", re.ASCII)
_LOGIN = re.compile(rf" (?:-u|--user) [\w.@-]{{1,64}}+:(?!\d+\b)({_WORD})", re.ASCII)
_ISSUED = re.compile(
    r"\b((?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|ASIA|AIza)(?=[a-z_-]{0,40}+[A-Z\d])[\w-]{12,}+"
    r"|(?<!-)eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{16,}+)",
    re.ASCII,
)
# Hashes and ids in hexadecimal have one letter case, so they do not match.
_RANDOM = re.compile(
    r"(?<![\w+/])(?=[\w+/]{32})(?=[\w+/]{0,31}[a-z])(?=[\w+/]{0,31}[A-Z])(?=[\w+/]{0,31}\d)"
    r"([A-Za-z\d]{32,}+(?![\w+/])|(?<=\n)[A-Za-z\d+/]{64,76}(?=\r?\n))",
    re.ASCII,
)
_END_OF_KEY = re.compile(r"\n([A-Za-z\d+/=]{4,76}+)(?=\r?\n-----END [A-Z ]{0,20}PRIVATE KEY)")
# A pattern runs only on a text that holds one of its cues, which is far quicker to find out.
_PATTERNS = (
    (_NAMED, ("pass", "secret", "token", "credential", "key")),
    (_OPTION, ("--",)),
    (_SCHEME, ("bearer ", "basic ")),
    (_IN_ADDRESS, ("://",)),
    (_LOGIN, (" -u ", " --user ")),
    (_ISSUED, ("k-", "k_", "gh", "_pat_", "glpat-", "xox", "akia", "asia", "aiza", "eyj")),
    (_RANDOM, tuple("0123456789")),
    (_END_OF_KEY, ("private key",)),
)


def find(text: str, name: str = "") -> list[tuple[int, int]]:
    """Returns the secrets' spans, in order and disjoint. `name` is the key or option whose value the text is."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted(_candidates(text, name), key=lambda span: (span[0], -span[1])):
        is_word = end - start <= LONGEST and ".." not in text[start:end] and not text.startswith("(", end)
        if is_word and (not spans or start >= spans[-1][1]):
            spans.append((start, end))
    return spans


def names_a_secret(name: str) -> bool:
    return bool(_NAMES_A_SECRET.search(name[-40:]))


def is_password(name: str) -> bool:
    return name.lower().endswith(("password", "passwd"))


def masked(html: str, length: int) -> str:
    """Hides HTML behind a mask. The mask is a checkbox, so that revealing needs no script."""
    size = ngettext("secret? %d character", "secret? %d characters", length) % length
    return (
        f'{OPENING}<input type="checkbox" autocomplete="off" aria-label="{escape(_("Reveal"))}">'
        f'<span class="mask">{MASK} {escape(size)}</span><span class="revealed">{html}</span></label>'
    )


def repeated(html: str) -> str:
    """Marks the masks in a second view of a value, so that its secrets are counted once."""
    return html.replace(OPENING, '<label class="secret again">')


def _candidates(text: str, name: str) -> Iterator[tuple[int, int]]:
    if names_a_secret(name) and (word := _LEADING_WORD.match(text)):
        yield word.span(1)
    if len(text) < 8:
        return
    lowered = text.lower()
    for pattern, cues in _PATTERNS:
        if any(cue in lowered for cue in cues):
            yield from (match.span(1) for match in pattern.finditer(text))
