"""Who sees a card, and who is notified of what. That is asked when a notice is queued, and again when it is sent."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from admission.accounts.roles import Right
from admission.card.lifecycle import Status
from admission.routing import quorum
from admission.state.card_state import CardState, RunResult
from admission.state.events import EventType

TOLD_ONCE_IN = timedelta(days=1)
_RETRY_TOLD_ONCE_IN = timedelta(hours=1)
RETRY = "again "
"""Begins the occasion of a rejected action that is asked for again. The action's hash follows."""


class Topic(StrEnum):
    """Of several notices about one card, the one that comes first here is told."""

    UNSETTLED = "unsettled"
    ANSWERED = "answered"
    ASKED_AGAIN = "asked_again"
    ESCALATION = "escalation"
    NEW = "new"
    REMINDER = "reminder"
    EXPIRY = "expiry"


PERSONAL = frozenset({Topic.ANSWERED, Topic.ASKED_AGAIN})
"""These follow from what one person did, so no group gets them."""

_TOPICS_OF_EVENT: Mapping[str, tuple[Topic, ...]] = {
    EventType.ROUTED: (Topic.ASKED_AGAIN, Topic.NEW),
    EventType.REVISED: (Topic.ANSWERED,),
    EventType.ESCALATED: (Topic.ESCALATION,),
    EventType.EXPIRED: (Topic.EXPIRY,),
    EventType.REPORTED: (Topic.UNSETTLED,),
    EventType.OUTCOME_UNKNOWN: (Topic.UNSETTLED,),
    EventType.CONTRADICTED: (Topic.UNSETTLED,),
}


@dataclass(frozen=True)
class Recipient:
    """A person who is active and not away, or else a whole group."""

    groups: frozenset[str]
    person: str | None = None
    reads_all: bool = False


def groups(state: CardState) -> set[str]:
    """The groups whose members see the card now. Each goes on seeing it after it has been routed elsewhere."""
    return quorum.eligible_groups(state)


def sees_every_card(rights: frozenset[Right]) -> bool:
    return Right.READ_ALL in rights


def topics_of(event_type: str, data: Mapping[str, Any]) -> tuple[Topic, ...]:
    """A listener gets the first of these that concerns them and that they want."""
    if event_type == EventType.ROUTED and data["status"] != Status.REQUIRES_APPROVAL:
        return ()
    if event_type == EventType.REPORTED and data["result"] != RunResult.UNKNOWN:
        return ()
    if event_type == EventType.REMINDED:
        return (Topic.UNSETTLED if "about" in data else Topic.REMINDER,)
    return _TOPICS_OF_EVENT.get(event_type, ())


def concerns(topic: Topic, data: Mapping[str, Any], state: CardState, listener: Recipient, now: datetime) -> bool:
    """Invariant: nobody is told of a card that they may not see. `data` is that of the event."""
    is_eligible = not listener.groups.isdisjoint(quorum.eligible_groups(state))
    if not (is_eligible or (listener.reads_all and topic in PERSONAL)):
        return False
    if topic is Topic.UNSETTLED:
        return state.unsettled or state.open_takeover is not None
    if topic is Topic.EXPIRY:
        # A card has a clock once it has been before people.
        return state.status is Status.EXPIRED and bool(state.clocks)
    if state.expires_at <= now:
        return False
    if topic is Topic.ANSWERED:
        asked = any(each.by == listener.person and each.answered_in == data["revision"] for each in state.requests)
        has_voted = any(each.by == listener.person for each in state.votes)
        return asked and not has_voted and state.is_open and state.granted_at is None
    if state.status is not Status.REQUIRES_APPROVAL:
        return False
    if topic is Topic.ASKED_AGAIN:
        return listener.person is not None and listener.person == _rejected_by(state)
    return any(
        not each.met and listener.person not in each.voters and not listener.groups.isdisjoint(each.groups)
        for each in quorum.progress(state)
    )


def deduplication_key(topic: Topic, state: CardState, action: str) -> str:
    """Notices with the same occasion are told once. Empty if each is worth telling.

    A card is routed again and again, and an agent may resubmit a rejected action as often as it likes.
    """
    if topic in (Topic.NEW, Topic.ASKED_AGAIN) and _rejected_by(state) is not None:
        return RETRY + action
    if topic in (Topic.NEW, Topic.ANSWERED):
        return f"{'reopened' if state.lost_to_policy else 'asks'} {state.digest} {state.ballot}"
    return ""


def is_duplicate(told: str, ago: timedelta) -> bool:
    """Whether a notice with this occasion makes another needless."""
    return ago < (_RETRY_TOLD_ONCE_IN if told.startswith(RETRY) else TOLD_ONCE_IN)


def _rejected_by(state: CardState) -> str | None:
    return next((each.params["by"] for each in state.reasons if each.code == "previously_rejected"), None)
