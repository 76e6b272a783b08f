"""Form fields for the kinds of value that a matrix holds. Each cleans to what the file would say."""

import csv
import re
import unicodedata
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from admission.analysis.validation import LIST_SEPARATORS
from admission.base import times, zones
from admission.card.document import Effect
from admission.policy.matrix import Matrix, Part
from approvals.display.values.text import spelled_out
from approvals.display.wording import clauses, labels
from approvals.display.wording.reasons import translated

EFFECTS = [
    (Effect.READ_ONLY.value, _("Only reads")),
    (Effect.REVERSIBLE_WRITE.value, _("Writes, and can be undone")),
    (Effect.IRREVERSIBLE_WRITE.value, _("Writes, and cannot be undone")),
    (Effect.SENSITIVE_WRITE.value, _("Changes something sensitive")),
    (Effect.EXTERNAL.value, _("Reaches the outside world")),
    (Effect.UNKNOWN.value, _("Unclassified")),
]
PARTS = [
    (Part.SCOPE.value, _("Scope: name what the action touches, unless the catalogue does")),
    (Part.EFFECT.value, _("Effect: say what kind of change it is, unless the catalogue does")),
    (Part.EVIDENCE.value, _("Evidence: attach at least one dated thing that it observed")),
    (Part.SUCCESS_CRITERIA.value, _("Success criteria: say how to tell that it worked")),
    (Part.ROLLBACK.value, _("Rollback: say how to undo it")),
    (Part.STOP_CONDITIONS.value, _("Stop conditions: say when it will give up")),
    (Part.ACCESS.value, _("Access: list the credentials, paths or hosts that it needs")),
    (Part.EXECUTION.value, _("Execution: say how its process will run")),
    (Part.REQUESTED_BY.value, _("Requested by: name the person that it works for")),
]


def autocomplete(datalist: str) -> forms.TextInput:
    return forms.TextInput({"list": f"offered-{datalist}", "autocomplete": "off", "autocapitalize": "none"})


class Text(forms.CharField):
    def __init__(self, *, required: bool = False, **options: Any) -> None:
        super().__init__(required=required, **options)

    def to_python(self, value: Any) -> Any:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(Text.to_python(self, self.prepare_value(initial)) != Text.to_python(self, data))


class LongText(Text):
    widget = forms.Textarea({"rows": 2})


class Expression(Text):
    widget = forms.Textarea({"rows": 2, "class": "code", "spellcheck": "false", "autocapitalize": "none"})


class NameList(Text):
    """Names that are separated by commas. One that contains a comma goes in double quotes."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        quoted = {name for name in value if '"' in name or LIST_SEPARATORS.search(name)}
        return ", ".join('"' + name.replace('"', '""') + '"' if name in quoted else name for name in value)

    def clean(self, value: Any) -> list[str]:
        # Outside quotes, the commas of a Chinese keyboard and semicolons separate names too.
        typed = re.sub(rf'("[^"]*")|{LIST_SEPARATORS.pattern}', lambda found: found[1] or ",", super().clean(value))
        try:
            rows = list(csv.reader(typed.splitlines(), skipinitialspace=True, strict=True))
        except csv.Error:
            raise ValidationError(_("Separate the names with commas, and close each quote.")) from None
        return [name.strip() for row in rows for name in row if name.strip()]


class Duration(Text):
    """A duration as the matrix writes it, or in words such as "an hour" and "30 minutes"."""

    def clean(self, value: Any) -> str:
        typed = re.sub(r"^(an?|one) ", "1 ", super().clean(value).lower())
        typed = re.sub(r"(?<![a-z])(days?|hours?|hrs?|min(ute)?s?|sec(ond)?s?)\b", lambda unit: unit[0][0], typed)
        try:
            duration = times.parse_duration(typed) if typed else None
        except ValueError as error:
            raise ValidationError(translated(error)) from None
        if typed.isdigit() and int(typed) < 60:
            raise ValidationError(_("Add a unit, as in %(number)sm or %(number)sh.") % {"number": typed})
        return times.format_duration(duration) if duration else ""


class Percentage(Text):
    """A percentage, typed as 5, 5% or 0,5. The file stores it as a share of 1."""

    def prepare_value(self, value: Any) -> Any:
        return labels.percentage(value) if isinstance(value, float | int) else value

    def clean(self, value: Any) -> Decimal | str:
        if not (typed := unicodedata.normalize("NFKC", super().clean(value))):
            return ""
        number = re.fullmatch(r"(\d{1,3}(?:\.\d{1,4})?|\.\d{1,4}) ?%?", typed.replace(",", "."), re.ASCII)
        if not number or Decimal(number[1]) > 100:
            raise ValidationError(_("Write a percentage from 0 to 100, such as 5 or 0.5, with four decimals at most."))
        return (Decimal(number[1]) / 100).normalize()


class Number(Text):
    """A number, with every digit as typed."""

    widget = forms.TextInput({"autocomplete": "off"})

    def clean(self, value: Any) -> int | Decimal | None:
        typed = super().clean(value)
        try:
            return parse_number(typed) if typed else None
        except ValueError as error:
            raise ValidationError(translated(error)) from None


def parse_number(typed: str) -> int | Decimal:
    return clauses.number(in_ascii(typed))


def in_ascii(typed: str) -> str:
    """Respells the digits and signs of other keyboards."""
    return unicodedata.normalize("NFKC", typed).replace("\N{MINUS SIGN}", "-")


class Zone(Text):
    widget = autocomplete("zones")

    def clean(self, value: Any) -> str:
        typed = super().clean(value)
        try:
            return zones.parse_zone(typed) if typed else ""
        except ValueError as error:
            raise ValidationError(translated(error)) from None


class OneSchedule(forms.ChoiceField):
    """It exists even where the draft has no schedule, so that one removed in another tab is refused and not ignored."""

    def __init__(self, matrix: Matrix, **options: Any) -> None:
        choices = [("", ""), *((name, spelled_out(name)) for name in matrix.schedules)]
        errors = {"invalid_choice": _("Your draft does not have that any more.")}
        super().__init__(choices=choices, required=False, error_messages=errors, **options)
        self.is_unused = not matrix.schedules


class Checkboxes(forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)


class Budgets(Checkboxes):
    def __init__(self, matrix: Matrix, **options: Any) -> None:
        choices = [(each.name, spelled_out(each.name)) for each in matrix.budgets]
        errors = {"invalid_choice": _("Your draft does not have that any more.")}
        super().__init__(choices=choices, error_messages=errors, **options)


class YesOrNo(forms.NullBooleanField):
    def __init__(self, **options: Any) -> None:
        widget = forms.NullBooleanSelect()
        widget.choices = [("unknown", _("The default")), ("true", _("Yes")), ("false", _("No"))]
        super().__init__(required=False, widget=widget, **options)
