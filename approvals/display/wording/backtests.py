"""The groups of cards that a backtest found, in words."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from admission.analysis.backtest import Approvers, Change, Example
from admission.card.lifecycle import Status
from approvals.display.values.previews import preview
from approvals.display.wording import labels
from approvals.display.wording.labels import Label

_LIKE_ANOTHER_TYPE = re.compile(r"true|false|null|[-+]?[0-9][0-9.e+-]{0,60}", re.IGNORECASE)


@dataclass(frozen=True)
class RouteChange:
    change: Change
    before: Label
    after: Label
    approvers_before: str
    approvers_after: str
    examples: list[tuple[Example, str]]
    """Each with a line of its arguments."""


def route_changes(changes: Iterable[Change], previews: Mapping[int, str]) -> list[RouteChange]:
    return [
        RouteChange(
            change,
            _route(change.before),
            _route(change.after),
            in_words(change.approvers_before),
            in_words(change.approvers_after),
            [(each, previews.get(each.content or 0, "")) for each in change.examples],
        )
        for change in changes
    ]


def arguments(args: Mapping[str, Any]) -> str:
    """Like `preview`, but the text "1" keeps its quotes, since its type may be why the card's route differs."""
    quoted = {
        key: f'"{value}"'
        for key, value in args.items()
        if isinstance(value, str) and _LIKE_ANOTHER_TYPE.fullmatch(value)
    }
    return preview({**args, **quoted})


def in_words(approvers: Iterable[Approvers]) -> str:
    """Plain text: pass it through `prose` to show it."""
    return "; ".join(map(_people, approvers))


def _people(approvers: Approvers) -> str:
    parts = [_("%(number)s from %(group)s") % {"number": approvers.count, "group": approvers.group}]
    if approvers.independent:
        parts.append(_("independent"))
    if approvers.later:
        parts.append(_("later also %(groups)s") % {"groups": ", ".join(approvers.later)})
    return ", ".join(parts)


def _route(status: Status) -> Label:
    return Label(_("Standing approval"), "good") if status is Status.APPROVED else labels.status(status)
