"""The timers of a card: what will happen, and when, if nobody does anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from admission.card.document import Card
from admission.card.lifecycle import Status
from admission.policy.matrix import Step
from admission.routing import evidence, quorum
from admission.state.card_state import CardState

_FIRST_REMINDER = timedelta(hours=1)
_LONGEST_INTERVAL = timedelta(days=1)


class Timer(StrEnum):
    EVIDENCE_STALE = "evidence_stale"
    REMINDER = "reminder"
    ESCALATION = "escalation"
    APPROVAL_EXPIRES = "approval_expires"
    EXPIRES = "expires"
    OUTCOME_UNKNOWN = "outcome_unknown"


@dataclass(frozen=True)
class Upcoming:
    at: datetime
    timer: Timer
    group: str | None = None


def forecast(card: Card | None, state: CardState, now: datetime) -> list[Upcoming]:
    """Returns what will happen if nobody does anything, earliest first. Only an open card's document is needed."""
    timers = []
    if state.is_open:
        end = Upcoming(state.expires_at, Timer.EXPIRES)
        if state.valid_until:
            end = Upcoming(state.valid_until, Timer.APPROVAL_EXPIRES)
        timers = [
            Upcoming(at, Timer.ESCALATION if s.to else Timer.REMINDER, s.to) for at, _rule, s in steps_to_come(state)
        ]
        stale_at = card and evidence.first_stale_moment(card, state.requirements.terms, now)
        if stale_at and state.status is not Status.NEEDS_EVIDENCE:
            timers.append(Upcoming(stale_at, Timer.EVIDENCE_STALE))
        timers = [*(each for each in dict.fromkeys(timers) if each.at < end.at), end]
    if state.report_due:
        timers.append(Upcoming(state.report_due, Timer.OUTCOME_UNKNOWN))
    if moment := next_reminder(state):
        timers.append(Upcoming(moment, Timer.REMINDER))
    return sorted(timers, key=lambda each: each.at)


def steps_to_come(state: CardState) -> Iterator[tuple[datetime, str, Step]]:
    """The steps still to come, of the rules that still wait for someone."""
    if state.status is not Status.REQUIRES_APPROVAL or not any(each.escalate for each in state.requirements.approvals):
        return
    for each in quorum.progress(state):
        clock = state.clocks[each.requirement.rule]
        for step in () if each.met else each.requirement.escalate:
            if step not in clock.fired:
                yield clock.since + step.after, each.requirement.rule, step


def next_reminder(state: CardState) -> datetime | None:
    """Returns when to remind of a takeover or unknown effect. They never lapse, so intervals double up to a day."""
    takeover, unknown = state.open_takeover, state.unknown_effect
    since = takeover.at if takeover else unknown.since if unknown else None
    if since is None:
        return None
    last = max(since, state.reminded_at or since)
    return last + min(max(last - since, _FIRST_REMINDER), _LONGEST_INTERVAL)
