"""Previews a card in one line for lists. Lists are seen over shoulders, so what looks secret is left out."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import regex
from django.utils.translation import ngettext

from admission.base import jsontext
from admission.card.document import Card
from admission.card.lifecycle import Status
from admission.routing import evidence
from admission.state.card_state import Acceptance, CardState
from approvals.display.values import oversized
from approvals.display.values.masks import MASK
from approvals.gists import Gist

SHARE_OF_PAGE = 20
"""A card among others gets this fraction of the room that it has on its own page."""
_LINE = 110
_VALUE = 70
_TEXT = 120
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
_LIKE_ANOTHER_TYPE = regex.compile(r"|true|false|null|[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", regex.IGNORECASE)
"""A text that matches keeps its quotes, since a rule treats it differently from the value that it looks like."""


def gist(card: Card, state: CardState, now: datetime) -> Gist:
    """Computes what lists show of a card in this state, and nothing more."""
    args = card.action.args if card.action else {}
    arguments = _first_arguments(args)
    title = None if card.title == card.subject.tool else card.title
    ages = evidence.ages(card, state.requirements.terms, now) if state.status is Status.REQUIRES_APPROVAL else []
    targets = state.requirements.targets if state.unsettled or state.open_takeover else ()
    criteria = card.success_criteria if state.acceptance is Acceptance.PENDING else ()
    return Gist(
        arguments=arguments,
        more_arguments=len(args) - len(arguments),
        has_large_arguments=state.status is Status.REQUIRES_APPROVAL and oversized.too_large(args, SHARE_OF_PAGE),
        question="" if card.action else _start_of(title or card.conclusion or card.question or ""),
        options=len(card.options or ()),
        unknowns=len(card.unknowns),
        aging_at=min((age.aging_at for age in ages if age.aging_at), default=None),
        first_target=_start_of(targets[0]) if targets else "",
        more_targets=len(targets[1:]),
        first_criterion=_start_of(criteria[0]) if criteria else "",
        more_criteria=len(criteria[1:]),
    )


def preview(args: Mapping[str, Any]) -> str:
    """Returns the first arguments as one line of plain text. Pass it through `exact` to show it."""
    arguments = _first_arguments(args)
    return _joined(arguments, len(args) - len(arguments))


def argument_line(stored: Gist) -> str:
    """Returns the `preview` of the arguments from which this gist was made."""
    return _joined(stored.arguments, stored.more_arguments)


def _joined(arguments: tuple[str, ...], more: int) -> str:
    rest = [ngettext("%d more", "%d more", more) % more] if more else []
    return " \N{MIDDLE DOT} ".join([*arguments, *rest])


def _first_arguments(args: Mapping[str, Any]) -> tuple[str, ...]:
    parts: list[str] = []
    for key, value in args.items():
        if sum(map(len, parts)) >= _LINE:
            break
        parts.append(f"{_shortened(key)} {_shortened(_member(key, value))}")
    return tuple(parts)


def _start_of(text: str) -> str:
    return text if len(text) <= _TEXT else text[: _TEXT - 1] + "…"


def _member(key: str, value: Any) -> str:
    if _NAMES_A_SECRET.search(key[:_SCANNED]) and not isinstance(value, bool):
        return MASK
    if isinstance(value, Mapping):
        return "{…}" if value else "{}"
    if isinstance(value, list) and value:
        words = ["[…]" if isinstance(item, list) else _member("", item) for item in value[:_MOST_MEMBERS]]
        return " ".join(words) + ("…" if len(value) > _MOST_MEMBERS else "")
    is_plainly_text = isinstance(value, str) and not _LIKE_ANOTHER_TYPE.fullmatch(value[:_SCANNED])
    return value if is_plainly_text else jsontext.dumps(value)


def _shortened(text: str) -> str:
    # A line break stays visible, or two commands would read as one with more arguments.
    line = regex.sub(r"[ \t\r\n]*[\r\n][ \t\r\n]*", " ↵ ", _SECRET.sub(MASK, text[:_SCANNED]))
    line = regex.sub(r"[ \t]+", " ", line)
    return line if len(line) <= _VALUE and len(text) <= _SCANNED else line[:_VALUE] + "…"
