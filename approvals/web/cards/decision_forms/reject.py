"""The ways to say no, or not yet."""

from typing import TYPE_CHECKING

from django import forms
from django.utils.translation import gettext_lazy as _

from admission.card.lifecycle import Verdict
from admission.state.decision_input import Rejects
from approvals.web.cards.decision_forms.base import DecisionForm, text_field

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def _faults(whole: "StrOrPromise") -> forms.ChoiceField:
    return forms.ChoiceField(
        label=_("What is wrong"),
        required=False,
        initial=Rejects.ACTION,
        widget=forms.RadioSelect,
        choices=[
            (Rejects.ACTION, whole),
            (Rejects.SCOPE, _("Its scope")),
            (Rejects.EVIDENCE, _("The evidence")),
            (Rejects.TIMING, _("The timing")),
        ],
    )


class Reject(DecisionForm):
    name, key, tone = Verdict.REJECT, "r", "danger"
    title = _("Reject")
    explanation = _("One rejection ends the card. The agent reads what you write.")
    done = _("You rejected %s.")

    reason = text_field(_("Why"))
    rejects = _faults(_("The action"))
    suggestion = text_field(_("What to try instead"), required=False, rows=1)


class RejectConclusion(Reject):
    title = _("Reject conclusion")
    done = _("You rejected the conclusion of %s.")

    rejects = _faults(_("The conclusion"))


class RejectOptions(Reject):
    title = _("Reject all")
    done = _("You rejected every option of %s.")

    rejects = _faults(_("The options"))


class RejectResult(DecisionForm):
    name, key, tone = Verdict.REJECT_RESULT, "r", "danger"
    title = _("Reject result")
    explanation = _("Records that the result misses its success criteria. Nothing is undone by this.")
    done = _("You rejected the result of %s.")

    reason = text_field(_("Which criterion is not met, and how"))


class RequestEvidence(DecisionForm):
    name, key = Verdict.REQUEST_EVIDENCE, "e"
    title = _("Request evidence")
    explanation = _("The card goes back to the agent, and returns once each request is answered.")
    done = _("You asked for evidence on %s.")

    items = text_field(_("What you need to see"), rows=3, help_text=_("One request on each line."))

    def clean_items(self) -> list[str]:
        return str(self.cleaned_data["items"]).splitlines()


class Stop(DecisionForm):
    name, key, tone = Verdict.STOP, "s", "danger"
    title = _("Stop")
    explanation = _("Closes the card for good and revokes any approval. The agent cannot revise it.")
    done = _("You stopped %s.")

    reason = text_field(_("Why"))
