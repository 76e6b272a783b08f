"""Takes what the sources answered into an open card."""

from admission.base import jsontext
from admission.card.lifecycle import Act, Status
from admission.commands import tick
from admission.routing import afresh, history, lookups, router
from admission.state.card_state import LookupState
from admission.state.case import Case
from admission.state.events import EventType, FactsRecord
from admission.state.readings import Reading


def take(case: Case, reading: Reading) -> bool:
    """Stores the answers and routes the card by them. Returns whether it got a new digest."""
    state = case.state
    if not (state.is_open and state.lookups and lookups.may_be_read(case)):
        return False
    digest, was_automatic = state.digest, state.status is Status.AUTO_CANDIDATE
    was_unanswered, failed_before = lookups.is_unanswered(state), lookups.keep_failing(state)
    lasting = afresh.what_lasts(case)
    changed = _store(case, reading)
    failed = lookups.keep_failing(state)
    if changed or failed != failed_before:
        record, is_change = FactsRecord(case.looked_up) if changed else None, changed and not was_unanswered
        case.add_event(
            EventType.LOOKED_UP, record=record, read=sorted(case.looked_up), failed=failed, changed=is_change
        )
    is_judged_anew = not lookups.is_unanswered(state) and (changed or was_unanswered)
    if is_judged_anew:
        afresh.start(case, lasting)
        # Nobody was asked under this digest if the card was still waiting for its facts, or needed nobody.
        if not (was_unanswered or was_automatic):
            lookups.renew_digest(state)
    if changed or is_judged_anew:
        history.look_up(case)
    router.route(case, Act.REROUTE, always=is_judged_anew)
    if is_judged_anew and was_automatic and state.status is not Status.AUTO_CANDIDATE:
        lookups.renew_digest(state)
    tick.after_routing(case)
    return state.digest != digest


def is_superseded(case: Case, known: LookupState, reading: Reading) -> bool:
    """Two readings may cross. One that seems to lie ahead is not the newer: the clock was set back."""
    return known.read_at is not None and reading.plan.began_at < known.read_at <= case.now


def _store(case: Case, reading: Reading) -> bool:
    """Notes how each lookup ended. Returns whether any fact is new or different."""
    facts, plan, changed = case.looked_up, reading.plan, False
    for fetch in case.assessment.fetches:
        known, answer = case.state.lookups[fetch.name], reading.answer_to(fetch)
        if answer is None or is_superseded(case, known, reading):
            continue
        if answer.failure:
            known.failures, known.failure = known.failures + 1, answer.failure
            known.failing_since = known.failing_since or plan.began_at
            known.due_at = lookups.retry_at(known.failing_since, case.now)
            continue
        changed = changed or fetch.name not in facts or _differ(facts[fetch.name], answer.facts)
        facts[fetch.name] = answer.facts
        known.read_at, known.due_at = plan.began_at, case.now + fetch.lookup.max_age
        known.read_after = None if plan.last_admitted is None else plan.last_admitted.get(known.address, "")
        known.failures, known.failure, known.failing_since = 0, None, None
    if changed:
        case.replace_facts(facts)
        case.assessed = None
    return changed


def _differ(facts: object, others: object) -> bool:
    # Python's own equality takes True for 1.
    return jsontext.canonical(facts) != jsontext.canonical(others)
