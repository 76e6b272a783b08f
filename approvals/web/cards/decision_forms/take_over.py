"""Taking a card over, and recording what came of it."""

from django import forms
from django.utils.translation import gettext_lazy as _

from admission.card.lifecycle import Verdict
from admission.state.card_state import Finding, TakeoverResult
from admission.state.requests import Observation
from approvals.web.cards.decision_forms.base import CardForm, DecisionForm, text_field


class TakeOver(DecisionForm):
    name, key = Verdict.TAKE_OVER, "t"
    title = _("Take over")
    explanation = _("You handle this yourself. Until you finish, no agent may write to the same targets.")
    done = _("You took over %s. Finish the takeover here when you are done.")
    opens_next_card = False

    reason = text_field(_("Why"))


class Note(DecisionForm):
    name, key = Verdict.NOTE, "n"
    title = _("Add a note")
    explanation = _("Your colleagues and the agent can read it. The takeover stays open.")
    done = _("Your note on %s is recorded.")
    opens_next_card = False

    reason = text_field(_("What you did or found"), rows=3)


class Feedback(DecisionForm):
    name, key = Verdict.FEEDBACK, "f"
    title = _("Give feedback")
    explanation = _("It goes to the admins. It changes neither this card nor any rule.")
    done = _("Your feedback on %s is recorded.")
    opens_next_card = False

    reason = text_field(_("What should change"), rows=3)


class FinishTakeover(DecisionForm):
    name, key = Verdict.FINISH_TAKEOVER, "d"
    title = _("Finish takeover")
    explanation = _("Agents may then ask to write to these targets again. Nothing is approved by this.")
    done = _("You finished the takeover of %s.")

    reason = text_field(_("What you did"))
    result = forms.ChoiceField(
        label=_("Result"),
        widget=forms.RadioSelect,
        choices=[
            (TakeoverResult.DONE, _("Done by hand")),
            (TakeoverResult.ABANDONED, _("Abandoned")),
            (TakeoverResult.HANDED_BACK, _("Handed back to the agent")),
        ],
    )


class Observe(CardForm):
    name, key = "observe", "o"
    title = _("Record an observation")
    explanation = _("Look at the real system, then say whether the action took effect.")
    done = _("Your observation of %s is recorded.")
    opens_next_card = False

    summary = text_field(_("What you saw"))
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
