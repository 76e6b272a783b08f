"""A person decides."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from uuid import UUID

from admission.base.errors import Refusal
from admission.card.lifecycle import Act
from admission.commands import bulk
from admission.commands import decide as decisions
from admission.routing import router
from approvals.models import Card, Decision, User
from approvals.services import continuity, deadlines, standing
from approvals.services.transitions import new_digest, transition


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
        standing.keep(step.card, case, step.policy.version)
        if case.marks:
            step.store_marks(person.username, decision.reason)
            if state.is_open:
                # The mark is a hold on this card too, and the decision's own event already tells of it.
                step.gather()
                router.route(case, Act.REROUTE, quietly=True)
    deadlines.release_after(step)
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
