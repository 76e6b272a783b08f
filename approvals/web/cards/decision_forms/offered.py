"""Which forms each kind of card has."""

from admission.card.kinds import Kind
from approvals.web.cards.decision_forms.approve import AcceptConclusion, AcceptResult, ApproveOrStand, Choose
from approvals.web.cards.decision_forms.base import CardForm
from approvals.web.cards.decision_forms.reject import (
    Reject,
    RejectConclusion,
    RejectOptions,
    RejectResult,
    RequestEvidence,
    Stop,
)
from approvals.web.cards.decision_forms.take_over import Feedback, FinishTakeover, Note, Observe, TakeOver

_FORMS: dict[Kind, tuple[type[CardForm], ...]] = {
    Kind.APPROVAL: (
        ApproveOrStand,
        AcceptResult,
        RejectResult,
        Observe,
        Note,
        FinishTakeover,
        Reject,
        RequestEvidence,
        TakeOver,
        Stop,
        Feedback,
    ),
    Kind.REVIEW: (AcceptConclusion, RejectConclusion, RequestEvidence, Feedback),
    Kind.CHOICE: (Choose, RejectOptions, RequestEvidence, Feedback),
}


def forms_for(kind: Kind) -> dict[str, type[CardForm]]:
    """In the order of the buttons."""
    return {form.name: form for form in _FORMS[kind]}
