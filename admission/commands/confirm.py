"""After an action, the server reads its lookups again to see for itself whether it happened.

Invariant: it can find that an action happened, or raise a doubt. It never finds that one did not happen.
"""

from datetime import timedelta
from typing import Any

from admission.base.reasons import gettext_noop as _
from admission.card.facts import HistoryKind
from admission.card.lifecycle import Actor
from admission.policy.conditions import Call, Failure
from admission.routing import unknown_effects
from admission.state.card_state import Confirmation, Finding, RunResult
from admission.state.case import Case
from admission.state.events import EventType, FactsRecord
from admission.state.lookup import Needs
from admission.state.readings import Reading, ReadingPlan
from admission.state.requests import Observation

SUMMARY = _("Secondkey read the source again, and found the change that the catalogue describes.")
_SHORTEST_GAP = timedelta(seconds=1)
# The last reading begins at the end of the time, and a sweep must not give up while it is under way.
_LAST_READING = timedelta(seconds=30)


def begin(case: Case) -> None:
    """Starts the readings once the action has ended, or its report is overdue. A late report starts them again."""
    state = case.state
    if not state.lookups or state.on_trial or state.erasure or state.confirmation is Confirmation.CONFIRMED:
        return
    if _can_confirm(case):
        within = min(case.assessment.confirm_within, state.requirements.terms.report_within)
        state.confirmation, state.confirm_from, state.confirm_until = Confirmation.PENDING, case.now, case.now + within
        state.confirm_at = case.now


def plan(case: Case) -> ReadingPlan | None:
    state = case.state
    if not (state.is_confirming and state.confirm_at and state.confirm_at <= case.now):
        return None
    return ReadingPlan(case.card.environment or "", case.assessment.fetches, case.now)


def end_if_due(case: Case) -> None:
    """Ends the readings if none has come in time, or the matrix no longer says how to confirm."""
    state = case.state
    if not (state.is_confirming and state.confirm_until):
        return
    if state.confirm_until + _LAST_READING <= case.now or not _can_confirm(case):
        _end(case)


def take(case: Case, reading: Reading) -> None:
    state = case.state
    if not (state.is_confirming and state.confirm_from and state.confirm_until):
        return
    if reading.plan.began_at < state.confirm_from:
        return
    latest = case.lookup(Needs(addresses=state.addresses)).last_admitted
    if state.requirements.writing and any(card != case.id for card in latest.values()):
        # Another card has run at this address since, so a change would prove nothing about this one.
        _end(case, Confirmation.UNCHECKED)
        return
    facts = _facts_in(case, reading)
    holds = None if facts is None else _holds(case, facts)
    state.seen_unchanged = state.seen_unchanged or holds is False
    if holds:
        assert facts is not None
        _record_happened(case, facts)
    elif reading.plan.began_at >= state.confirm_until:
        _end(case, facts=facts)
    else:
        gap = max((case.now - state.confirm_from) / 2, _SHORTEST_GAP)
        state.confirm_at = min(case.now + gap, state.confirm_until)


def _can_confirm(case: Case) -> bool:
    """Whether the matrix has a `confirm` for the card, over the very lookups that its preflight read."""
    return bool(case.assessment.confirms) and case.has_facts_for(case.assessment.fetches)


def _facts_in(case: Case, reading: Reading) -> dict[str, Any] | None:
    answers = {each.name: reading.answer_to(each) for each in case.assessment.fetches}
    facts = {name: answer.facts for name, answer in answers.items() if answer and not answer.failure}
    return facts if len(facts) == len(answers) else None


def _holds(case: Case, facts: dict[str, Any]) -> bool | None:
    """It is None if an expression fails, which shows nothing either way."""
    card, names = case.card, {"agent": case.agent.name, "environment": case.card.environment or ""}
    call = Call(args=card.subject.args, tool=card.subject.tool, facts=facts, before=case.looked_up, **names)
    results = [call.is_true(each, case.assessment.unheld.targets) for each in case.assessment.confirms]
    return None if any(isinstance(each, Failure) for each in results) else all(results)


def _record_happened(case: Case, facts: dict[str, Any]) -> None:
    state = case.state
    state.confirmation, state.confirm_at = Confirmation.CONFIRMED, None
    case.add_event(EventType.LOOKED_UP, record=FactsRecord(facts, is_after=True), read=sorted(facts), confirmed=True)
    state.observations += 1
    state.looked_at = True
    observation = Observation(effect=Finding.HAPPENED, summary=SUMMARY)
    case.add_event(EventType.OBSERVED, Actor.SYSTEM, None, observation, effect=Finding.HAPPENED)
    if state.open_takeover:
        state.open_takeover.observed = True
    if not state.requirements.mild and state.known is not Finding.HAPPENED:
        case.remember(HistoryKind.HAPPENED)
    unknown_effects.take_finding(case, Finding.HAPPENED, settles=True)


def _end(case: Case, ending: Confirmation | None = None, facts: dict[str, Any] | None = None) -> None:
    state = case.state
    state.confirm_at = None
    state.confirmation = ending or (Confirmation.NOT_SEEN if state.seen_unchanged else Confirmation.UNCHECKED)
    record = FactsRecord(facts, is_after=True) if facts else None
    case.add_event(EventType.UNCONFIRMED, record=record, result=state.confirmation)
    reported_success = state.outcome is not None and state.outcome.result is RunResult.SUCCEEDED
    # A person who has looked has the last word. An agent's observation is only its word again.
    is_claimed = reported_success or state.known is Finding.HAPPENED
    if state.confirmation is Confirmation.NOT_SEEN and is_claimed and not state.seen_by_person:
        unknown_effects.begin(case, contested=True)
