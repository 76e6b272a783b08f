"""The form for a budget."""

import re
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from admission.base import amounts
from admission.policy.matrix import APPROVAL_KEYS, Budget, Over
from admission.policy.windows import Period
from approvals.display.wording import clauses
from approvals.display.wording.rules import VARIABLES
from approvals.matrices.text.trees import unquoted
from approvals.web.editor import fields
from approvals.web.editor.fields import Duration, LongText, Text, autocomplete
from approvals.web.editor.item_forms import WithFilters, WithOwnApprovers

_SLIDING = "sliding"
_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


class ArgumentOrExpression(Text):
    """An expression, in which an argument alone may be written without `args.`, as in a condition's row."""

    @classmethod
    def naming(cls, path: tuple[str, ...]) -> str:
        short, expression = ".".join(path), clauses.path_as_cel(path)
        return short if cls._expression(short) == expression else expression

    @staticmethod
    def _expression(typed: str) -> str:
        path = typed.split(".")
        return clauses.path_as_cel(path) if _PATH.fullmatch(typed) and path[0] not in VARIABLES else typed

    def prepare_value(self, value: Any) -> Any:
        # A field of one line drops line ends, which would join two words.
        typed = " ".join(value.splitlines()) if value else ""
        short = typed.removeprefix("args.")
        return short if self._expression(short) == typed else typed

    def clean(self, value: Any) -> str:
        return self._expression(super().clean(value))


class Maximum(fields.Number):
    def clean(self, value: Any) -> Any:
        number = super().clean(value)
        if number is not None and number < 0:
            raise forms.ValidationError(_("Must not be below zero."))
        return number if number is None else unquoted(amounts.format_amount(amounts.rounded_up(number)))


class BudgetForm(WithFilters, WithOwnApprovers):
    document = Budget
    placed = (
        *("name", "note", "tools", "when", "sum", "by", "max", "window", "per", "timezone"),
        *("over", "count", "reviewers"),
    )

    name = Text(
        label=_("Name"), required=True, help_text=_("Reviewers and agents see it, such as refunds-per-customer.")
    )
    note = LongText(label=_("Reason"), help_text=_("Shown on each card that goes beyond it."))
    sum = ArgumentOrExpression(
        label=_("Add up the argument"),
        help_text=_("Such as amount, or an expression in CEL. Empty counts each call as 1."),
        widget=autocomplete("amounts"),
    )
    by = ArgumentOrExpression(
        label=_("Separately for each"),
        help_text=_("An argument such as customer, or agent. Empty keeps a single sum for everything."),
        widget=autocomplete("pots"),
    )
    max = Maximum(label=_("At most"), required=True)
    window = forms.ChoiceField(
        label=_("Counted over"),
        choices=[
            (_SLIDING, _("Any stretch of time")),
            (Period.DAY.value, _("A calendar day")),
            (Period.WEEK.value, _("A week from Monday")),
            (Period.MONTH.value, _("A calendar month")),
        ],
    )
    per = Duration(label=_("Length of that time"), help_text=_("Such as 30m, 4h or 2d."))
    timezone = fields.Zone(label=_("Time zone"))
    over = forms.ChoiceField(
        label=_("A card that would go beyond it"),
        widget=forms.RadioSelect,
        choices=[(Over.APPROVAL.value, _("People must approve")), (Over.BLOCK.value, _("It is blocked"))],
    )

    field_order = ("environments", "agents", "effects", "independent", "never_escalate")

    def prepare(self) -> None:
        super().prepare()
        if self.initial.get("timezone"):
            self.initial["window"], self.initial["per"] = self.initial["per"], "1d"
        else:
            self.initial["window"], self.initial["timezone"] = _SLIDING, timezone.get_current_timezone_name()
        self.fields["per" if self.data.get("window") == _SLIDING else "timezone"].required = self.is_bound

    def changes(self) -> dict[str, Any]:
        changes, cleaned = super().changes(), self.cleaned_data
        if changes.keys() & {"per", "timezone"} or "window" in self.changed_data:
            slides = cleaned["window"] == _SLIDING
            changes["per"] = cleaned["per"] if slides else cleaned["window"]
            changes["timezone"] = None if slides else cleaned["timezone"]
        if changes.get("over") == Over.BLOCK:
            changes |= dict.fromkeys(APPROVAL_KEYS)
        elif "over" in changes:
            changes["over"] = None
        return changes
