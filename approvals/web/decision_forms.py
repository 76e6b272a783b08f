"""One form for each thing that a person can do with a card. They read what was typed; `admission` judges it."""

from typing import TYPE_CHECKING, ClassVar

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from admission.decisions import Decision, Rejects, Verdict
from admission.outcomes import Observation
from admission.state import Finding, TakeoverResult
from approvals.web.forms import Form

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def _text(
    label: "StrOrPromise", *, required: bool = True, rows: int = 2, help_text: "StrOrPromise" = ""
) -> forms.CharField:
    return forms.CharField(label=label, required=required, help_text=help_text, widget=forms.Textarea({"rows": rows}))


class CardForm(Form):
    name: ClassVar[str]
    """Sent as `decision`."""
    title: ClassVar["StrOrPromise"]
    explanation: ClassVar["StrOrPromise"] = ""
    done: ClassVar["StrOrPromise"]
    key: ClassVar[str] = ""
    tone: ClassVar[str] = ""
    opens_next_card: ClassVar[bool] = True

    def __init__(self, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"{self.name}-%s")

    @property
    def written(self) -> list[str]:
        """What was typed, for when the form itself is no longer offered."""
        texts = (field.value() for field in self if isinstance(field.field.widget, forms.Textarea))
        return [text for text in texts if text and text.strip()]


class DecisionForm(CardForm):
    def decision(self, digest: str) -> Decision:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        return Decision.parse({"decision": self.name, "digest": digest} | given)


class Approve(DecisionForm):
    name, key = Verdict.APPROVE, "a"
    title = _("Approve once")
    done = _("You approved %s.")

    acknowledged = forms.BooleanField(required=False)
    reason = _text(_("Note"), required=False, help_text=_("It is sent when you approve."))
    # On the page it stands apart from its form.
    reason.widget.attrs["form"] = "approval"


class Reject(DecisionForm):
    name, key, tone = Verdict.REJECT, "r", "danger"
    title = _("Reject")
    explanation = _("One rejection ends the card. The agent reads what you write.")
    done = _("You rejected %s.")

    reason = _text(_("Why"))
    rejects = forms.ChoiceField(
        label=_("What is wrong"),
        required=False,
        initial=Rejects.ACTION,
        widget=forms.RadioSelect,
        choices=[
            (Rejects.ACTION, _("The action")),
            (Rejects.SCOPE, _("Its scope")),
            (Rejects.EVIDENCE, _("The evidence")),
            (Rejects.TIMING, _("The timing")),
        ],
    )
    suggestion = _text(_("What to try instead"), required=False, rows=1)


class RequestEvidence(DecisionForm):
    name, key = Verdict.REQUEST_EVIDENCE, "e"
    title = _("Request evidence")
    explanation = _("The card goes back to the agent, and returns once each request is answered.")
    done = _("You asked for evidence on %s.")

    items = _text(_("What you need to see"), rows=3, help_text=_("One request on each line."))

    def clean_items(self) -> list[str]:
        return str(self.cleaned_data["items"]).splitlines()


class TakeOver(DecisionForm):
    name, key = Verdict.TAKE_OVER, "t"
    title = _("Take over")
    explanation = _("You handle this yourself. Until you finish, no agent may write to the same targets.")
    done = _("You took over %s. Finish the takeover here when you are done.")
    opens_next_card = False

    reason = _text(_("Why"))


class FinishTakeover(DecisionForm):
    name = Verdict.FINISH_TAKEOVER
    title = _("Finish takeover")
    explanation = _("Agents may then ask to write to these targets again. Nothing is approved by this.")
    done = _("You finished the takeover of %s.")

    reason = _text(_("What you did"))
    result = forms.ChoiceField(
        label=_("Result"),
        widget=forms.RadioSelect,
        choices=[
            (TakeoverResult.DONE, _("Done by hand")),
            (TakeoverResult.ABANDONED, _("Abandoned")),
            (TakeoverResult.HANDED_BACK, _("Handed back to the agent")),
        ],
    )


class Stop(DecisionForm):
    name, tone = Verdict.STOP, "danger"
    title = _("Stop")
    explanation = _("Closes the card for good and revokes any approval. The agent cannot revise it.")
    done = _("You stopped %s.")

    reason = _text(_("Why"))


class Observe(CardForm):
    name = "observe"
    title = _("Record an observation")
    explanation = _("Look at the real system, then say whether the action took effect.")
    done = _("Your observation of %s is recorded.")
    opens_next_card = False

    summary = _text(_("What you saw"))
    effect = forms.ChoiceField(
        label=_("Finding"),
        widget=forms.RadioSelect,
        choices=[
            (Finding.HAPPENED, _("It happened")),
            (Finding.NOT_HAPPENED, _("It did not happen")),
            (Finding.STILL_UNKNOWN, _("Still unknown")),
        ],
    )

    def observation(self) -> Observation:
        return Observation.parse(self.cleaned_data)


FORMS: dict[str, type[CardForm]] = {
    form.name: form for form in (Approve, Observe, FinishTakeover, Reject, RequestEvidence, TakeOver, Stop)
}
"""In the order of the buttons."""
