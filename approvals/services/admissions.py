"""The preflight spends an approval."""

from uuid import UUID

from admission import preflight
from approvals.models import Admission, Card, RuleUse
from approvals.services import standing
from approvals.services.transitions import Transition, transition


def admit(card_id: UUID, request: preflight.Preflight) -> tuple[Card, bool]:
    """Returns the admitted card, and whether this only replays the answer to the same request."""
    with transition(card_id, admitting=True) as step:
        replayed = preflight.admit(step.case, request)
        if not replayed:
            _record(step)
    return step.card, replayed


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
        RuleUse.objects.bulk_create(RuleUse(agent_id=card.agent_id, rule=rule, at=record.at) for rule in rules)
