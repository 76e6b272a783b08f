"""The form of Try: a card, its agent, the time and sums at which it arrives, and its facts."""

import glob
import unicodedata
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from admission.analysis import lookup_lint
from admission.base import amounts, jsontext, limits, times
from admission.base.errors import Invalid
from admission.card.document import Card
from admission.policy.matrix import Matrix
from approvals.display.values.text import spelled_out
from approvals.display.wording.reasons import translated
from approvals.web.editor import fact_fields
from approvals.web.editor.fields import Expression, Text
from approvals.web.forms import Form

_BUDGETS_UNFOLDED = 4
_FIRST_FACTS, _MOST_FACTS = 12, 500
"""How many facts get a field before a tool is named, and after. Django takes only 1,000 fields in a request."""
_JSON_BOX = {"class": "code", "spellcheck": "false", "autocapitalize": "none", "rows": 12}


class _Moment(forms.DateTimeField):
    """A time in the reader's zone, unless it has an offset. The year comes first, so no day is read as a month."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")

    def __init__(self, **options: Any) -> None:
        formats = [f"%Y{mark}%m{mark}%d %H:%M{seconds}" for mark in "/." for seconds in ("", ":%S")]
        errors = {"invalid": _("Write a time with the year first, such as 2030-01-31 09:30.")}
        super().__init__(required=False, input_formats=formats, error_messages=errors, **options)

    def to_python(self, value: Any) -> datetime | None:
        try:
            moment = super().to_python((value or "").strip().upper())
            return times.parse_moment(moment) if moment else None
        except (ValueError, OverflowError) as error:
            raise ValidationError(translated(error)) from None

    def prepare_value(self, value: Any) -> Any:
        """The browser's control shows only one spelling, and no offset."""
        try:
            return super().prepare_value(self.to_python(value))
        except ValidationError:
            return value


class _Amount(Text):
    widget = forms.TextInput({"autocomplete": "off", "inputmode": "decimal", "placeholder": "0"})

    def clean(self, value: Any) -> Decimal:
        try:
            return amounts.parse(unicodedata.normalize("NFKC", super().clean(value)) or 0)
        except ValueError as error:
            raise ValidationError(translated(error)) from None


def kept_by(matrix: Matrix, tool: str) -> fact_fields.Kept:
    """Returns the facts to offer: those of the tool, or until one is named, those of any."""
    return lookup_lint.kept_fields(matrix, [glob.escape(tool)] if tool else None)[
        : _MOST_FACTS if tool else _FIRST_FACTS
    ]


def _tool_in(data: Mapping[str, str]) -> str:
    if not (card := data.get("card", "").strip()):
        return data.get("tool", "").strip()
    try:
        return Card.parse(jsontext.loads(card.encode(errors="replace"))).subject.tool
    except Invalid:
        return ""


class SimulationForm(Form):
    tool = Text(label=_("Tool"))
    environment = forms.ChoiceField(label=_("Environment"), required=False)
    args = Expression(label=_("Arguments"), help_text=_('In JSON, such as {"amount": 900}.'))
    agent = Text(label=_("Agent"), max_length=limits.NAME_LENGTH, help_text=_("For rules that name agents."))
    card = Text(label=_("The card, in JSON"), widget=forms.Textarea(_JSON_BOX))
    at = _Moment(label=_("Time"))

    def __init__(self, data: Any, matrix: Matrix) -> None:
        super().__init__(data)
        self.fields["environment"].choices = [(name, name) for name in matrix.environments]  # type: ignore[attr-defined]
        self.has_hours = any(rule.schedules for rule in matrix.rules)
        zone = timezone.get_current_timezone_name()
        self.fields["at"].help_text = _("In %(zone)s. Empty means now.") % {"zone": zone}
        # By name, so that an amount stays with its budget if the draft changes in another tab.
        self._budgets = {f"spent-{quote(each.name, safe='')}": each.name for each in matrix.budgets}
        for key, name in self._budgets.items():
            self.fields[key] = _Amount(label=spelled_out(name))
        self._kept = kept_by(matrix, _tool_in(data or {}))
        self.fields.update(fact_fields.fields(self._kept))
        self.facts: dict[str, Any] = {}

    @property
    def fact_fields(self) -> list[forms.BoundField]:
        return [self[fact_fields.key(*each)] for each in self._kept]

    @property
    def answer_fields(self) -> list[forms.BoundField]:
        return [self[fact_fields.key(lookup)] for lookup in dict(self._kept)]

    @property
    def shows_answers(self) -> bool:
        return any(each.value() for each in self.answer_fields)

    @property
    def stated_fields(self) -> list[forms.BoundField]:
        """The sums and facts that were filled in."""
        return [each for each in (*self.spent_fields, *self.fact_fields, *self.answer_fields) if each.value()]

    @property
    def spent_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in self._budgets]

    @property
    def shows_spent(self) -> bool:
        return len(self._budgets) <= _BUDGETS_UNFOLDED or any(each.value() for each in self.spent_fields)

    @property
    def spent(self) -> dict[str, Decimal]:
        return {name: self.cleaned_data[key] for key, name in self._budgets.items() if self.cleaned_data[key]}

    def clean(self) -> None:
        cleaned, field = self.cleaned_data, "card" if self.cleaned_data.get("card") else "args"
        if self.errors:
            return
        self.facts = fact_fields.stated(self._kept, cleaned)
        if field == "args" and not cleaned["tool"]:
            raise ValidationError({"tool": _("Name a tool, or paste a whole card.")})
        try:
            sent = jsontext.loads((cleaned[field] or "{}").encode())
            if field == "args":
                sent = {"environment": cleaned["environment"], "action": {"tool": cleaned["tool"], "args": sent}}
            self.tried = Card.parse(sent)
        except Invalid as refusal:
            raise ValidationError({field: [translated(error) for error in refusal.errors]}) from None
