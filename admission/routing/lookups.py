"""How an open card's lookups stand, and when they must be read.

Invariant: a vote is bound to the facts that its author saw, so other facts give the card another digest.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from hashlib import sha256

from admission.base.reasons import Reason, gettext_noop as _, reason, with_fields
from admission.card import hashes
from admission.card.lifecycle import Status
from admission.policy.assessment import LOOKUP_FAILED
from admission.policy.requirements import Requirements
from admission.state.card_state import CardState, LookupState
from admission.state.case import Case
from admission.state.readings import ReadingPlan

LOOKUP_PENDING = "lookup_pending"
ATTEMPTS_BEFORE_FAILING = 3
_SHORTEST_RETRY, _LONGEST_RETRY = timedelta(seconds=1), timedelta(minutes=1)


def follow_matrix(case: Case) -> None:
    """Drops the facts that the present matrix would no longer read, and the votes that rested on them."""
    state = case.state
    if (state.lookups or case.assessment.fetches) and (wanted := _wanted(case, state.lookups)) != state.lookups:
        state.lookups, case.assessed = wanted, None
        state.lost_to_policy = state.lost_to_policy or state.granted_at is not None
        state.void_votes()
        renew_digest(state)


def begin_revision(case: Case, *, keeps_facts: bool) -> None:
    """An editor goes on from the facts that they saw. For an agent's revision, the sources are read anew."""
    state = case.state
    if state.lookups or case.assessment.fetches:
        state.lookups = _wanted(case, state.lookups if keeps_facts else {})
        required = case.assess_afresh().unheld
        state.requirements = before_nobody(required) if is_unanswered(state) else required


def _wanted(case: Case, kept: dict[str, LookupState]) -> dict[str, LookupState]:
    wanted = {}
    for fetch in case.assessment.fetches:
        identity, known = hashes.keyed(case.hash_key, fetch.identity), kept.get(fetch.name)
        if known is None or known.identity != identity:
            address = hashes.keyed(case.hash_key, fetch.address)
            known = LookupState(connection=fetch.lookup.connection, identity=identity, address=address, due_at=case.now)
        wanted[fetch.name] = known
    return wanted


def renew_digest(state: CardState) -> None:
    state.digest = state.facts_digest = sha256(f"facts {state.digest}".encode()).hexdigest()[:32]


def keep_failing(state: CardState) -> list[str]:
    """The lookups whose sources count as down. A trial delays its agent by one attempt at most."""
    attempts = 1 if state.on_trial else ATTEMPTS_BEFORE_FAILING
    return sorted(name for name, each in state.lookups.items() if each.failures >= attempts)


def is_unanswered(state: CardState) -> bool:
    """Whether a lookup has neither answered nor failed. Nothing can be judged yet, so the card is before nobody."""
    return any(each.read_at is None and name not in keep_failing(state) for name, each in state.lookups.items())


def before_nobody(requirements: Requirements) -> Requirements:
    """Leaves out all that a rule may require only because its condition has no facts yet."""
    missing = tuple(name for name in requirements.missing if name == "environment")
    blocking = {each.rule for each in requirements.blocks if each.rule}
    remarks = tuple(each for each in requirements.remarks if each.rule in blocking)
    return requirements.model_copy(update={"approvals": (), "remarks": remarks, "auto_rules": (), "missing": missing})


def blocks(case: Case, *, lifted: bool) -> list[Reason]:
    """Returns the blocks that last only until the source answers. They are not kept for the revision."""
    if not is_unanswered(case.state):
        return [] if lifted else list(case.assessment.fact_blocks)
    unread = [name for name, each in case.state.lookups.items() if each.read_at is None]
    return [_pending(name) for name in unread] if may_be_read(case) else []


def wait_for_newer_facts(case: Case) -> list[Reason]:
    """Returns why a card that was held back does not go to people yet: the other card may have changed its facts."""
    if case.state.status is not Status.BLOCKED or not case.state.requirements.approvals:
        return []
    return [_pending(name) for name, each in case.state.lookups.items() if _is_overtaken(case, each)]


def _pending(name: str) -> Reason:
    return with_fields(reason(LOOKUP_PENDING, _("Secondkey is looking up %(lookup)s."), lookup=name), lookup=name)


def failures(state: CardState) -> Iterator[Reason]:
    """Yields the hold of a card that lacks facts. A source that fails later leaves it those that it has."""
    for name, each in state.lookups.items():
        if each.read_at is None and each.failure:
            yield why_failed(name, each.failure)


def why_failed(name: str, cause: str) -> Reason:
    why = reason(LOOKUP_FAILED, _("The lookup %(lookup)s failed. %(failure)s"), lookup=name, failure=cause)
    return with_fields(why, lookup=name)


def retry_at(failing_since: datetime, now: datetime) -> datetime:
    return now + min(max((now - failing_since) / 4, _SHORTEST_RETRY), _LONGEST_RETRY)


def due_at(case: Case) -> datetime | None:
    """When the server must next read an open card's sources. Just before it runs, its preflight reads them anyway."""
    return min((each.due_at for each in _watched(case)), default=None)


def plan(case: Case, *, everything: bool = False) -> ReadingPlan | None:
    """Returns what is to be read now, if anything."""
    is_due = everything or ((at := due_at(case)) is not None and at <= case.now)
    if not (is_due and case.assessment.fetches):
        return None
    last_admitted = None if case.history.blockers else dict(case.context.last_admitted)
    return ReadingPlan(case.card.environment or "", case.assessment.fetches, case.now, last_admitted)


def may_be_read(case: Case) -> bool:
    """A card that is blocked for good, such as one outside its contract, causes no call."""
    is_blocked = case.state.requirements.blocks or case.assessment.unheld.blocks
    return bool(case.card.environment) and not is_blocked


def _watched(case: Case) -> Iterator[LookupState]:
    state = case.state
    if not state.lookups or not state.is_open or state.has_reason("paused") or not may_be_read(case):
        return
    is_awaited = state.status is Status.REQUIRES_APPROVAL or state.has_reason(LOOKUP_PENDING)
    for each in state.lookups.values():
        if is_awaited or (each.read_at is None and not state.on_trial):
            yield each


def note_other_cards(case: Case) -> None:
    """What another card does at the same address may change the facts, so they are due to be read again."""
    for each in case.state.lookups.values():
        if each.read_at and case.history.blockers:
            each.read_after = None
        if _is_overtaken(case, each):
            each.due_at = min(each.due_at, case.now)


def _is_overtaken(case: Case, known: LookupState) -> bool:
    """After a failed attempt it is false, so that the next one waits its turn and the card keeps what it has."""
    has_facts = known.read_at is not None and not known.failures
    last_admitted = case.context.last_admitted.get(known.address, "")
    return has_facts and case.state.requirements.writing and known.read_after != last_admitted
