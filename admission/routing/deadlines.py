"""The timers of a card: what will happen, and when, if nobody does anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from admission.base.limits import REPLAY_WINDOW
from admission.card.document import Card
from admission.card.lifecycle import GRANTED, Status
from admission.policy.matrix import Step
from admission.policy.requirements import RequiredApproval
from admission.routing import evidence, quorum
from admission.state.card_state import CardState, EscalationTimer
from admission.state.case import Case

_FIRST_REMINDER = timedelta(hours=1)
_LONGEST_INTERVAL = timedelta(days=1)


class Timer(StrEnum):
    EVIDENCE_STALE = "evidence_stale"
    HOURS = "hours"
    """The hours of one of its rules begin or end, or its trial ends."""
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
        ending = Timer.APPROVAL_EXPIRES if state.valid_until else Timer.EXPIRES
        end = Upcoming(state.valid_until or state.expires_at, ending)
        for at, _rule, step in steps_to_come(state):
            timers.append(Upcoming(at, Timer.ESCALATION if step.to else Timer.REMINDER, step.to))
        if state.route_again_at:
            timers.append(Upcoming(state.route_again_at, Timer.HOURS))
        ages = evidence.ages(card, state.requirements.terms, now) if card else []
        last_fresh = [each.stale_at for each in ages if each.stale_at and each.stale_at >= now]
        if last_fresh and state.status is not Status.NEEDS_EVIDENCE:
            timers.append(Upcoming(min(last_fresh) + timedelta.resolution, Timer.EVIDENCE_STALE))
        timers = [*(each for each in dict.fromkeys(timers) if each.at < end.at), end]
    if state.report_due:
        timers.append(Upcoming(state.report_due, Timer.OUTCOME_UNKNOWN))
    if moment := next_reminder(state):
        timers.append(Upcoming(moment, Timer.REMINDER))
    return sorted(timers, key=lambda each: each.at)


def steps_to_come(state: CardState) -> Iterator[tuple[datetime, RequiredApproval, Step]]:
    """The steps still to come, of the rules that still wait for someone."""
    if state.status is not Status.REQUIRES_APPROVAL or not any(each.escalate for each in state.requirements.approvals):
        return
    for each in quorum.progress(state):
        clock = state.clocks[each.requirement.key]
        for step in () if each.met else each.requirement.escalate:
            if step not in clock.fired and (at := clock.due_at(step)):
                yield at, each.requirement, step


def update(case: Case, status: Status) -> None:
    """Sets the deadlines of a card that is about to get this status."""
    state, terms = case.state, case.state.requirements.terms
    state.expires_at = state.started_at + min(terms.expire_after, case.card.expires_in or terms.expire_after)
    if state.requirements.approvals and not quorum.is_met(state):
        state.drop_grant()
    elif status in GRANTED and state.granted_at is None:
        state.granted_at = case.now
    if state.granted_at:
        life = min([terms.valid_for, *(vote.valid_for for vote in state.votes if vote.valid_for)])
        state.valid_until = min(state.granted_at + life, state.expires_at)
    if status is Status.REQUIRES_APPROVAL:
        _start_escalation_timers(case, was_waiting=state.status is status)


def _start_escalation_timers(case: Case, *, was_waiting: bool) -> None:
    """Starts each rule's timer on a card that waits for people, and works out when the hours of its steps end."""
    state, steps = case.state, dict[str, list[Step]]()
    for requirement in state.requirements.approvals:
        state.clocks.setdefault(requirement.key, EscalationTimer(since=case.now))
        steps.setdefault(requirement.key, []).extend(step for step in requirement.escalate if step.outside)
    for key, by_the_hour in steps.items():
        clock, due = state.clocks[key], []
        for step in (each for each in dict.fromkeys(by_the_hour) if each not in clock.fired):
            at = clock.due_at(step) if was_waiting else None
            # One that came due is taken, however late the sweep. A later version may have dropped its schedule.
            if not (at and at <= case.now) and (schedule := case.matrix.schedules.get(step.outside or "")):
                at = schedule.first_moment_outside(max(case.now, clock.since + step.delay))
            due += [(step, at)] if at else []
        clock.outside_at = due


def next_reminder(state: CardState) -> datetime | None:
    """Returns when to remind of a takeover or unknown effect. They never lapse, so intervals double up to a day."""
    takeover, unknown = state.open_takeover, state.unknown_effect
    since = takeover.at if takeover else unknown.since if unknown else None
    if since is None:
        return None
    last = max(since, state.reminded_at or since)
    return last + min(max(last - since, _FIRST_REMINDER), _LONGEST_INTERVAL)


def replayable_since(lost_since: datetime, now: datetime) -> datetime:
    """A restore or failover affects the unreported admissions from this time on, whose preflight could be replayed."""
    # The earlier of the two times counts, since this machine's clock may differ.
    return min(lost_since, now) - REPLAY_WINDOW
