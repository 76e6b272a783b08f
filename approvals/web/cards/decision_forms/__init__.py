"""One form for each thing that a person can do with a card. They read what was typed; `admission` judges it."""

from approvals.web.cards.decision_forms.approve import AcceptResult, Approve, ApproveEdited, ApproveOrStand
from approvals.web.cards.decision_forms.base import CardForm, DecisionForm, LeadForm
from approvals.web.cards.decision_forms.offered import forms_for
from approvals.web.cards.decision_forms.reject import Reject, RejectResult
from approvals.web.cards.decision_forms.take_over import Observe

__all__ = [
    "AcceptResult",
    "Approve",
    "ApproveEdited",
    "ApproveOrStand",
    "CardForm",
    "DecisionForm",
    "LeadForm",
    "Observe",
    "Reject",
    "RejectResult",
    "forms_for",
]
