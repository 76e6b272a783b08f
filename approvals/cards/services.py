"""What an agent does to its card before admission, and reading a card as it now stands."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from admission.base.errors import Refusal
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from admission.card import document, lifecycle
from admission.card.lifecycle import Act
from admission.commands import bulk, preflight
from admission.commands import decide as decisions
from admission.commands import report as outcomes
from admission.commands import submit as revisions
from admission.commands.receipts import claims
from admission.routing import router
from admission.state.case import Case
from approvals.cards import continuity, queries, receipts, sweep
from approvals.cards.transitions import CardConflict, Transition, new_digest, transition
from approvals.core import pauses, policy, standing_approvals, transactions
from approvals.db import locks
from approvals.models import Admission, Agent, Card, Decision, Observation, Outcome, RuleUse, User

# More submissions than this are never under way at once, so further from the limit they need not queue to be counted.
_NEAR_THE_LIMIT = 250


def submit(agent: Agent, body: document.Card) -> tuple[Card, bool]:
    """Returns the card, and whether it is new."""
    continuity.check()
    pauses.store_waiting()
    with transactions.writing(checks_key=False):
        earlier = _with_key(agent, body.key) if body.key else None
        if earlier is None:
            return _create(agent, body), True
    card = up_to_date(earlier)
    first = card.revisions.select_related("content").get(number=1).content
    if first.erased_by_id:
        text = _("This key was used for a card that has been erased. Use a new key.")
        raise CardConflict(reason("key_reused", text), queries.with_content().get(id=card.id), differs=[])
    if differs := revisions.differences(document.Card.parse(first.value), body, agent.facts):
        text = _("This key was used for another card. Use a new key, or revise that card.")
        raise CardConflict(reason("key_reused", text), card, differs=differs)
    return card, False


def revise(card_id: UUID, body: document.Card) -> Card:
    continuity.check()
    with transition(card_id) as step:
        if not step.case.state.is_open and lifecycle.allows(Act.REVISE, step.case.state.status):
            _check_room(step.card.agent)
        _take_revision(step, revisions.revise(step.case, body, new_digest()))
    return step.card


def withdraw(card_id: UUID) -> Card:
    with transition(card_id) as step:
        revisions.withdraw(step.case)
    return step.card


def up_to_date(card: Card) -> Card:
    """The card itself, unless something has come due on it. Safety never waits for the sweep."""
    return refresh(card.id)[0] if queries.is_due(card, timezone.now()) else card


def refresh(card_id: UUID, person: User | None = None) -> tuple[Card, Case]:
    """The card under the present matrix, clock and history, with the case from which to ask what `person` may do."""
    with transition(card_id, person) as step:
        return step.card, step.case


def _with_key(agent: Agent, key: str) -> Card | None:
    locks.acquire(locks.Scope.KEY, (agent.id, key))
    return queries.with_key(agent, key)


def _create(agent: Agent, body: document.Card) -> Card:
    _check_room(agent)
    in_force = policy.in_force()
    case = revisions.begin(body, agent.facts, in_force.matrix, timezone.now(), new_digest())
    step = Transition(Card(agent=agent, key=body.key or "", created_at=case.now), case, in_force)
    _take_revision(step, Act.SUBMIT)
    step.store()
    return step.card


def _take_revision(step: Transition, act: Act) -> None:
    step.gather(routing=True)
    revisions.route(step.case, act)
    step.keep_revision(is_refresh=act is Act.REFRESH)


def _check_room(agent: Agent) -> None:
    [count] = queries.open_count(agent.id)
    if count + _NEAR_THE_LIMIT >= settings.MAX_OPEN_CARDS:
        locks.acquire(locks.Scope.AGENT, agent.id)
        [count] = queries.open_count(agent.id)
    revisions.check_room(count, settings.MAX_OPEN_CARDS)


def admit(card_id: UUID, request: preflight.Preflight, issuer: str) -> tuple[Card, bool, str]:
    """Returns the admitted card, whether this only replays the answer to the same request, and the receipt."""
    continuity.check()
    with transition(card_id, admitting=True) as step:
        replayed = preflight.admit(step.case, request)
        if not replayed:
            _record(step)
        # Inside the transaction, so that no rotation of the key comes between.
        receipt = receipts.sign({"iss": issuer} | claims(str(card_id), step.case), step.policy.stamp)
    return step.card, replayed, receipt


def _record(step: Transition) -> None:
    card, state = step.card, step.case.state
    assert state.admission
    automatic = not state.requirements.approvals
    record = Admission(
        card=card,
        seq=step.seq_of("admitted"),
        attempt=state.admission.attempt,
        revision=state.revision,
        digest=state.digest,
        approvers=state.approvers,
        automatic=automatic,
        standing_id=state.standing,
        matrix_id=step.policy.version,
        at=state.admission.at,
        report_by=state.admission.report_by,
    )
    step.records.append(record)
    if state.standing:
        step.ended_standing += standing_approvals.spend(step.case)
    if automatic:
        rules = state.requirements.auto_rules
        step.records += [RuleUse(agent_id=card.agent_id, rule=rule, at=record.at) for rule in rules]


def decide(
    card_id: UUID,
    person: User,
    decision: decisions.Decision,
    *,
    signed_in_at: datetime | None = None,
    shown_for: timedelta | None = None,
    among: int | None = None,
) -> Card:
    """`among` is the size of the selection, if the card was not decided on its own page."""
    continuity.check()
    with transition(card_id, person) as step:
        step.shown_for, step.case.signed_in_at = shown_for, signed_in_at
        case, state = step.case, step.case.state
        if among is None:
            decisions.decide(case, person.username, decision, new_digest(), step.gather)
        else:
            bulk.decide(case, person.username, decision, among)
        if edited := state.digest != decision.digest:
            step.keep_revision()
        record = Decision(
            card=step.card,
            seq=step.seq_of("decided"),
            by=person,
            verdict=decision.decision,
            reason=decision.reason,
            details=_details(decision) | ({"edited": True} if edited else {}),
            revision=state.revision,
            digest=state.digest,
            ballot=state.ballot,
            matrix_id=step.policy.version,
            at=case.now,
        )
        step.records.append(record)
        standing_approvals.keep(step.card, case, step.policy.version)
        if case.marks:
            step.store_marks(person.username, decision.reason)
            if state.is_open:
                # The mark is a hold on this card too, and the decision's own event already tells of it.
                step.gather()
                router.route(case, Act.REROUTE, quietly=True)
    sweep.release_after(step)
    return step.card


def decide_together(
    person: User, selection: Mapping[UUID, decisions.Decision], signed_in_at: datetime | None = None
) -> dict[UUID, Refusal]:
    """A transaction for each card, so that one which is refused holds up no other. Returns the refusals."""
    bulk.check_count(len(selection))
    refused = {}
    for card_id, decision in selection.items():
        try:
            decide(card_id, person, decision, signed_in_at=signed_in_at, among=len(selection))
        except Refusal as refusal:
            refused[card_id] = refusal
    return refused


def _details(decision: decisions.Decision) -> dict[str, object]:
    # Edited arguments are kept with the revision.
    given = decision.model_dump(mode="json", exclude_defaults=True, exclude={"decision", "digest", "reason", "args"})
    return {"rejects": decisions.Rejects.ACTION} | given if decision.decision is decisions.Verdict.REJECT else given


def report(card_id: UUID, told: outcomes.Report) -> Card:
    with transition(card_id) as step:
        if outcomes.report(step.case, told):
            record = Outcome(
                admission_id=card_id,
                seq=step.seq_of("reported"),
                result=told.result,
                reported=True,
                content=step.keep(told.plain()),
                at=step.case.now,
            )
            step.records.append(record)
    sweep.release_after(step)
    return step.card


def observe(card_id: UUID, seen: outcomes.Observation, person: User | None = None) -> Card:
    """By a person if one is given, else by the card's agent."""
    with transition(card_id, person) as step:
        outcomes.observe(step.case, seen, person.username if person else None)
        record = Observation(
            card=step.card,
            seq=step.seq_of("observed"),
            by=person,
            effect=seen.effect,
            content=step.keep(seen.plain()),
            at=step.case.now,
        )
        step.records.append(record)
        # An open card may have been blocked by the very doubt that this settles.
        step.store_marks()
        step.catch_up()
    sweep.release_after(step)
    return step.card
