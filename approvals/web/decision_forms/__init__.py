"""One form for each thing that a person can do with a card. They read what was typed; `admission` judges it."""

from approvals.web.decision_forms.agreeing import AcceptResult, Approve, ApproveEdited, ApproveOrStand
from approvals.web.decision_forms.base import CardForm, DecisionForm, LeadForm
from approvals.web.decision_forms.handling import Observe
from approvals.web.decision_forms.offered import forms_for
from approvals.web.decision_forms.refusing import Reject, RejectResult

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
