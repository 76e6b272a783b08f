"""The ways to say yes."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from admission.base import limits
from admission.base.times import format_duration
from admission.card.lifecycle import Verdict
from approvals.display.wording import times
from approvals.web.cards.decision_forms.base import LeadForm

_SHORTER_TERMS = [timedelta(minutes=count) for count in (1, 2, 5, 10, 30, 60, 240, 1440)]
_STANDING_TERMS = [timedelta(minutes=count) for count in (15, 60, 240, 1440, 10080)]


class Approve(LeadForm):
    name, key = Verdict.APPROVE, "a"
    title = _("Approve once")
    done = _("You approved %s.")

    acknowledged = forms.BooleanField(required=False)
    valid_for = forms.CharField(label=_("It must start within"), required=False, widget=forms.Select({"form": "lead"}))

    def offer_terms(self, longest: timedelta) -> None:
        shorter = [(format_duration(each), times.span(each)) for each in reversed(_SHORTER_TERMS) if each < longest]
        self.fields["valid_for"].widget.choices = [("", times.span(longest)), *shorter]


class ApproveOrStand(Approve):
    """Only the button `again` gives a standing approval. Whatever its fields hold, Approve once means once."""

    again = forms.BooleanField(required=False)
    uses = forms.CharField(
        label=_("Runs, this one included"),
        required=False,
        widget=forms.TextInput({"form": "lead", "inputmode": "numeric", "autocomplete": "off"}),
    )
    lasts = forms.CharField(label=_("For the next"), required=False, widget=forms.Select({"form": "lead"}))

    def offer_standing(self, longest: timedelta) -> None:
        terms = [*(each for each in _STANDING_TERMS if each < longest), longest]
        self.fields["lasts"].widget.choices = [(format_duration(each), times.span(each)) for each in terms]

    def clean_uses(self) -> Any:
        if not self.cleaned_data["again"]:
            return None
        try:
            return forms.IntegerField(min_value=1, max_value=limits.STANDING_USES).clean(self.cleaned_data["uses"])
        except forms.ValidationError:
            text = _("Say how many runs the standing approval covers, as a number from 1 to %(most)d.")
            raise forms.ValidationError(text % {"most": limits.STANDING_USES}) from None

    def clean(self) -> None:
        cleaned = self.cleaned_data
        asked = {"uses": cleaned.pop("uses", None), "for": cleaned.pop("lasts", "")}
        cleaned["standing"] = asked if cleaned.pop("again") else None


class ApproveEdited(Approve):
    done = _("Your edit of %s is recorded.")
    # Whether the edit still waits for someone is on the card.
    opens_next_card = False

    def __init__(self, data: QueryDict | None = None) -> None:
        super().__init__(data)
        for field in self.fields.values():
            field.widget.attrs.pop("form", None)


class AcceptConclusion(LeadForm):
    name, key = Verdict.ACCEPT, "y"
    title = _("Accept conclusion")
    explanation = _("This approves no action.")
    done = _("You accepted the conclusion of %s.")


class AcceptResult(LeadForm):
    name, key = Verdict.ACCEPT, "y"
    title = _("Accept result")
    explanation = _("Says that the result meets its success criteria.")
    done = _("You accepted the result of %s.")


class Choose(LeadForm):
    name, key = Verdict.CHOOSE, "c"
    title = _("Choose this option")
    explanation = _("This approves no action.")
    done = _("You chose an option for %s.")

    option = forms.CharField(error_messages={"required": _("Select one of the options first.")})
