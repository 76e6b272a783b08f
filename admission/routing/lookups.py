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
from admission.policy.lookups import Fetch
from admission.policy.requirements import Requirements
from admission.state.card_state import CardState, LookupState
from admission.state.case import Case
from admission.state.readings import ReadingPlan

LOOKUP_PENDING = "lookup_pending"
ATTEMPTS_BEFORE_FAILING = 3
_SHORTEST_RETRY, _LONGEST_RETRY = timedelta(seconds=1), timedelta(minutes=1)


def follow_card(case: Case, *, is_new_revision: bool) -> None:
    """Brings the stored lookups into line with the card and the matrix. Facts that no longer fit are dropped."""
    state = case.state
    if not (state.lookups or case.assessment.fetches):
        return
    kept, wanted = state.lookups, {}
    for fetch in case.assessment.fetches:
        identity, known = hashes.keyed(case.hash_key, fetch.identity), kept.get(fetch.name)
        is_outdated = is_new_revision and known is not None and (known.read_at is None or known.due_at <= case.now)
        if known is None or known.identity != identity or is_outdated:
            address = hashes.keyed(case.hash_key, fetch.address)
            known = LookupState(connection=fetch.lookup.connection, identity=identity, address=address, due_at=case.now)
        wanted[fetch.name] = known
    if wanted != kept:
        state.lookups = wanted
        start_afresh(case, keeps_digest=is_new_revision)


def start_afresh(case: Case, *, keeps_digest: bool) -> None:
    """Forgets what the card required under its earlier facts, and the votes that rested on them."""
    state = case.state
    state.requirements, state.lost_to_policy = case.assess_afresh().unheld, False
    state.void_votes()
    if not keeps_digest:
        renew_digest(state)


def renew_digest(state: CardState) -> None:
    state.digest = state.facts_digest = sha256(f"facts {state.digest}".encode()).hexdigest()[:32]


def is_unanswered(state: CardState) -> bool:
    """Whether a lookup has neither answered nor failed. Nothing can be judged yet, so the card is before nobody."""
    attempts = 1 if state.on_trial else ATTEMPTS_BEFORE_FAILING
    return any(each.read_at is None and each.failures < attempts for each in state.lookups.values())


def before_nobody(requirements: Requirements) -> Requirements:
    return requirements.model_copy(update={"approvals": (), "remarks": (), "auto_rules": ()})


def blocks(case: Case, *, lifted: bool) -> Iterator[Reason]:
    """Yields the blocks that last only until the source answers. They are not kept for the revision."""
    if not is_unanswered(case.state):
        yield from () if lifted else case.assessment.fact_blocks
    elif not case.assessment.unheld.blocks:
        for name in (name for name, each in case.state.lookups.items() if each.read_at is None):
            yield with_fields(
                reason(LOOKUP_PENDING, _("Secondkey is looking up %(lookup)s."), lookup=name), lookup=name
            )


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
    return min((case.state.lookups[each.name].due_at for each in _watched(case)), default=None)


def plan(case: Case, *, everything: bool = False) -> ReadingPlan | None:
    """Returns what is to be read now, if anything."""
    is_due = everything or ((at := due_at(case)) is not None and at <= case.now)
    if not is_due:
        return None
    last_admitted = None if case.history.blockers else dict(case.facts.last_admitted)
    return ReadingPlan(case.card.environment or "", case.assessment.fetches, case.now, last_admitted)


def _watched(case: Case) -> Iterator[Fetch]:
    state = case.state
    if not (state.is_open and state.lookups) or not case.card.environment or state.has_reason("paused"):
        return
    # A card that is blocked for good, such as one outside its contract, causes no call.
    if state.requirements.blocks or case.assessment.unheld.blocks:
        return
    for fetch in case.assessment.fetches:
        if (known := state.lookups.get(fetch.name)) is None:
            continue
        if state.status is Status.REQUIRES_APPROVAL or (
            known.read_at is None and not (state.on_trial and known.failures)
        ):
            yield fetch


def note_held_back(case: Case) -> None:
    """What another card does may change the facts, so they are read again as soon as people have this one."""
    for each in case.state.lookups.values():
        if each.read_at:
            each.due_at = min(each.due_at, case.now)
