"""Which forms each kind of card has."""

from admission.card.document import Kind
from approvals.web.decision_forms.agreeing import AcceptConclusion, AcceptResult, ApproveOrStand, Choose
from approvals.web.decision_forms.base import CardForm
from approvals.web.decision_forms.handling import Feedback, FinishTakeover, Note, Observe, TakeOver
from approvals.web.decision_forms.refusing import (
    Reject,
    RejectConclusion,
    RejectOptions,
    RejectResult,
    RequestEvidence,
    Stop,
)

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
