"""One line that tells cards apart in a list. Lists are seen over shoulders, so it leaves out what looks secret."""

from collections.abc import Mapping
from typing import Any

import regex
from django.utils.translation import ngettext

from admission import jsontext
from approvals.display.masks import MASK

_LINE = 110
_VALUE = 70
# Far enough past the cut that a secret which straddles it is still recognised.
_SCANNED = 300
_MOST_MEMBERS = 12

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|\bpass\b|pwd|secret|token|credential|authorization|cookie"
    r"|(?:api|access|private)[-_ ]?key)"
)
_NAMES_A_SECRET = regex.compile(_SECRET_NAME, regex.IGNORECASE)
# Wider than the masks on a card, which must hide nothing that matters. A commit hash or a checksum is no secret.
_SECRET = regex.compile(
    rf"""
      (?i:bearer|basic)\s+\K\S+
    | (?i:{_SECRET_NAME})[\w-]*["']?(?:\s*[=:]\s*|\s+)(?!(?i:bearer|basic)\s)\K(?:"[^"]*"?|'[^']*'?|\S+)
    | (?:://|\s(?:-u|--user)\s+)[^\s/:@]*:\K[^\s@/]+(?=@|\s|$)(?<!:\d+)
    | -----BEGIN[A-Z\ ]*PRIVATE\ KEY.*
    | \b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|ASIA|AIza|eyJ)[\w.+/=-]{{8,}}
    | (?<![A-Za-z0-9])(?!(?:[0-9a-f]{{40}}|[0-9a-f]{{64}})\b)(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{{24,}}
    """,
    regex.VERBOSE | regex.DOTALL,
)


def preview(args: Mapping[str, Any]) -> str:
    """Plain text: pass it through `exact` to show it."""
    parts: list[str] = []
    for key, value in args.items():
        if sum(map(len, parts)) >= _LINE:
            rest = len(args) - len(parts)
            parts.append(ngettext("%d more", "%d more", rest) % rest)
            break
        parts.append(f"{_shortened(key)} {_shortened(_member(key, value))}")
    return " \N{MIDDLE DOT} ".join(parts)


def _member(key: str, value: Any) -> str:
    if _NAMES_A_SECRET.search(key[:_SCANNED]) and not isinstance(value, bool):
        return MASK
    if isinstance(value, Mapping):
        return "{\N{HORIZONTAL ELLIPSIS}}" if value else "{}"
    if isinstance(value, list) and value:
        words = [
            "[\N{HORIZONTAL ELLIPSIS}]" if isinstance(item, list) else _member("", item)
            for item in value[:_MOST_MEMBERS]
        ]
        return " ".join(words) + ("\N{HORIZONTAL ELLIPSIS}" if len(value) > _MOST_MEMBERS else "")
    return value if isinstance(value, str) and value else jsontext.dumps(value)


def _shortened(text: str) -> str:
    line = regex.sub(r"[ \t\r\n]+", " ", _SECRET.sub(MASK, text[:_SCANNED]))
    return line if len(line) <= _VALUE and len(text) <= _SCANNED else line[:_VALUE] + "\N{HORIZONTAL ELLIPSIS}"
