"""What the forms of a card have in common."""

from typing import TYPE_CHECKING, Any, ClassVar

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from admission.state.decision_input import Decision
from approvals.web.forms import Form

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def text_field(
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
    def decision(self, digest: str, **more: Any) -> Decision:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        return Decision.parse({"decision": self.name, "digest": digest} | given | more)


class LeadForm(DecisionForm):
    """The yes that a card asks for. It takes one press, and each act has its own key and words."""

    reason = text_field(_("Note"), required=False, help_text=_("It is sent with your decision."))
    # On the page it stands apart from its form.
    reason.widget.attrs["form"] = "lead"
