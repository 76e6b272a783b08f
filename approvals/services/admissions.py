"""The preflight spends an approval."""

from uuid import UUID

from admission.commands import preflight
from admission.commands.receipts import claims
from approvals.models import Admission, Card, RuleUse
from approvals.services import continuity, receipts, standing
from approvals.services.transitions import Transition, transition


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
    automatic = not state.demands.requirements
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
        step.ended_standing += standing.spend(step.case)
    if automatic:
        rules = state.demands.auto_rules
        step.records += [RuleUse(agent_id=card.agent_id, rule=rule, at=record.at) for rule in rules]
