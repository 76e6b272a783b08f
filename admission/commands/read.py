"""Takes what the sources answered into an open card."""

from admission.base import jsontext
from admission.card.lifecycle import Act, Status
from admission.commands import tick
from admission.routing import history, lookups, router
from admission.state.case import Case
from admission.state.events import EventType, FactsRecord
from admission.state.readings import Reading


def take(case: Case, reading: Reading) -> bool:
    """Stores the answers and routes the card by them. Returns whether it got a new digest."""
    state = case.state
    if not state.is_open:
        return False
    was_unanswered, was_automatic = lookups.is_unanswered(state), state.status is Status.AUTO_CANDIDATE
    failed_before = _failed(case)
    changed = _store(case, reading)
    if not (changed or _failed(case) != failed_before or was_unanswered != lookups.is_unanswered(state)):
        return False
    record = FactsRecord(case.looked_up) if changed else None
    read, is_change = sorted(case.looked_up), changed and not was_unanswered
    case.add_event(EventType.LOOKED_UP, record=record, read=read, failed=_failed(case), changed=is_change)
    if not (changed or was_unanswered):
        return False
    case.is_first_judgement = was_unanswered
    # Nobody was asked under this digest if the card was still waiting for its facts, or needed nobody.
    lookups.start_afresh(case, keeps_digest=was_unanswered or was_automatic)
    history.look_up(case)
    router.route(case, Act.REROUTE, always=True)
    if was_automatic and state.status is not Status.AUTO_CANDIDATE:
        lookups.renew_digest(state)
    tick.after_routing(case)
    return not was_unanswered and not (was_automatic and state.status is Status.AUTO_CANDIDATE)


def _store(case: Case, reading: Reading) -> bool:
    """Notes how each lookup ended. Returns whether any fact is new or different."""
    facts, began_at, changed = dict(case.looked_up), reading.plan.began_at, False
    for fetch in case.assessment.fetches:
        known, answer = case.state.lookups[fetch.name], reading.answer_to(fetch)
        # Two readings may cross, and the older must not replace the newer.
        if answer is None or (known.read_at and known.read_at > began_at):
            continue
        if answer.failure:
            known.failures, known.failure = known.failures + 1, answer.failure
            known.failing_since = known.failing_since or began_at
            known.due_at = lookups.retry_at(known.failing_since, case.now)
            continue
        changed = changed or fetch.name not in facts or differ(facts[fetch.name], answer.facts)
        facts[fetch.name] = answer.facts
        known.read_at, known.due_at = began_at, case.now + fetch.lookup.max_age
        known.failures, known.failure, known.failing_since = 0, None, None
    if changed:
        case.replace_facts(facts)
    return changed


def differ(facts: object, others: object) -> bool:
    # Python's own equality takes True for 1.
    return jsontext.canonical(facts) != jsontext.canonical(others)


def _failed(case: Case) -> list[str]:
    """The lookups that keep failing."""
    attempts = 1 if case.state.on_trial else lookups.ATTEMPTS_BEFORE_FAILING
    return sorted(name for name, each in case.state.lookups.items() if each.failures >= attempts)
