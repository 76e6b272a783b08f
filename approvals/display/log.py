"""Any event in words, for the audit log."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.safestring import SafeString

from approvals.display import administration, text, timeline
from approvals.models import Decision, Event

CARD_TYPES = (
    *("submitted", "routed", "revised", "refreshed", "edited", "decided", "covered", "escalated", "reminded"),
    *("expired", "withdrawn", "admitted", "preflight_refused", "reported", "outcome_unknown", "observed"),
    *("contradicted", "erased", "restored"),
)
MALFORMED = (AttributeError, KeyError, TypeError, ValueError)
"""What reading a row raises once it has been tampered with. An auditor must still be shown the page."""


@dataclass(frozen=True)
class Said:
    event: Event
    words: SafeString
    quotes: tuple[str, ...] = ()


def types() -> list[str]:
    return sorted({*CARD_TYPES, *administration.EVENT_TYPES})


def said(events: Iterable[Event], decisions: Iterable[Decision]) -> list[Said]:
    placed: dict[object, Decision] = {(each.card_id, each.seq): each for each in decisions}
    return [_said(each, placed.get((each.card_id, each.seq))) for each in events]


def _said(event: Event, decision: Decision | None) -> Said:
    try:
        if event.card_id is None:
            return Said(event, administration.event_in_words(event))
        [entry] = timeline.entries([event], [decision] if decision else [])
        return Said(event, text.prose(entry.text), entry.quotes)
    except MALFORMED:
        return Said(event, text.exact(event.type))
