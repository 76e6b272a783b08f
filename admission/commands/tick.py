"""What time does to a card. Invariant: nothing here grants anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from admission.base.times import format_duration
from admission.card.document import Card
from admission.card.lifecycle import Act, Status
from admission.commands import report, restore
from admission.policy.matrix import Step
from admission.routing import evidence, quorum, router
from admission.state.card_state import CardState
from admission.state.case import Case

FIRST_REMINDER = timedelta(hours=1)
LONGEST_SILENCE = timedelta(days=1)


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


def catch_up(case: Case) -> None:
    """Applies everything that has come due, and the present matrix and facts. Doing it twice changes nothing."""
    # Before routing, so that a card is not routed after its end; and after, since routing can shorten a deadline.
    if case.state.is_open and not expire_if_due(case):
        router.route(case, Act.REROUTE)
        after_routing(case)
    if case.state.report_due and case.state.report_due <= case.now:
        report.lapse(case)
    if (moment := _next_reminder(case.state)) and moment <= case.now:
        case.state.reminded_at = case.now
        case.record("reminded", about="takeover" if case.state.open_takeover else "unknown_effect")


def expire_without_facts(case: Case) -> None:
    """Saves looking them up for a card that has run out. Only the warning after a restore needs them."""
    if case.state.is_open and not case.state.lost_since:
        expire_if_due(case)


def after_routing(case: Case) -> None:
    if not expire_if_due(case) and _escalate(case) | _pass_over_the_absent(case):
        router.route(case, Act.REROUTE, quietly=True)


def forecast(card: Card, state: CardState, now: datetime) -> list[Upcoming]:
    """What will happen if nobody does anything, earliest first."""
    found = []
    if state.is_open:
        end = Upcoming(state.expires_at, Timer.EXPIRES)
        if state.valid_until:
            end = Upcoming(state.valid_until, Timer.APPROVAL_EXPIRES)
        found = [Upcoming(at, Timer.ESCALATION if s.to else Timer.REMINDER, s.to) for at, _rule, s in _steps(state)]
        stale_at = evidence.first_stale_moment(card, state.requirements.terms, now)
        if stale_at and state.status is not Status.NEEDS_EVIDENCE:
            found.append(Upcoming(stale_at, Timer.EVIDENCE_STALE))
        found = [*(each for each in dict.fromkeys(found) if each.at < end.at), end]
    if state.report_due:
        found.append(Upcoming(state.report_due, Timer.OUTCOME_UNKNOWN))
    if moment := _next_reminder(state):
        found.append(Upcoming(moment, Timer.REMINDER))
    return sorted(found, key=lambda each: each.at)


def next_due(case: Case) -> datetime | None:
    return next((each.at for each in forecast(case.card, case.state, case.now)), None)


def expire_if_due(case: Case) -> bool:
    state = case.state
    if state.valid_until and state.valid_until <= case.now:
        why = reason("approval_expired", _("The time in which it could be admitted ran out."))
    elif state.expires_at <= case.now:
        why = reason("timed_out", _("The deadline passed before it was allowed. Silence is not consent."))
    elif case.agent.is_retired:
        why = reason("agent_retired", _("Its agent was retired."))
    else:
        return False
    case.close(Act.EXPIRE, Status.EXPIRED, why)
    if state.lost_since:
        state.reasons += tuple(restore.warning(case))
    case.record("expired", reason=why.code)
    return True


def _steps(state: CardState) -> Iterator[tuple[datetime, str, Step]]:
    """The steps still to come, of the rules that still wait for someone."""
    if state.status is not Status.REQUIRES_APPROVAL:
        return
    for each in quorum.progress(state):
        clock = state.clocks[each.requirement.rule]
        for step in () if each.met else each.requirement.escalate:
            if step not in clock.fired:
                yield clock.since + step.after, each.requirement.rule, step


def _escalate(case: Case) -> bool:
    due = sorted(dict.fromkeys(each for each in _steps(case.state) if each[0] <= case.now), key=lambda each: each[:2])
    for _at, rule, step in due:
        case.state.clocks[rule].fired.append(step)
        if step.to:
            case.record("escalated", rule=rule, after=format_duration(step.after), to=step.to)
        else:
            case.record("reminded", rule=rule, after=format_duration(step.after))
    return bool(due)


def _pass_over_the_absent(case: Case) -> bool:
    """Takes a deserted rule's next steps now, until one reaches somebody. It adds no step."""
    fired = False
    while case.facts.away:
        deserted = {each.requirement.rule for each in quorum.progress(case.state) if quorum.are_all_away(case, each)}
        ahead = [(at, rule, step) for at, rule, step in _steps(case.state) if step.to and rule in deserted]
        if not ahead:
            break
        _at, rule, step = min(ahead, key=lambda each: each[:2])
        case.state.clocks[rule].fired.append(step)
        case.record("escalated", rule=rule, after=format_duration(step.after), to=step.to, away=True)
        fired = True
    return fired


def _next_reminder(state: CardState) -> datetime | None:
    """Takeovers and unknown effects never lapse. Their reminders come at doubling intervals, then daily."""
    since = (
        state.open_takeover.at if state.open_takeover else state.unknown_effect.since if state.unknown_effect else None
    )
    if since is None:
        return None
    last = max(since, state.reminded_at or since)
    return last + min(max(last - since, FIRST_REMINDER), LONGEST_SILENCE)
