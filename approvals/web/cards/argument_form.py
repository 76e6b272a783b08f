"""A form for the arguments that may be edited. A value keeps its type, and one that nobody touched stays as it is."""

import re
from collections import Counter
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from admission.base import jsontext
from admission.base.errors import Invalid, Path, Refusal
from admission.base.reasons import Phrase
from admission.policy.arguments.validation import ARGS_INVALID
from approvals.display.values import json_html
from approvals.display.wording.reasons import argument_fault, translated
from approvals.web.forms import Form

# A request may hold only so many fields.
MOST_FIELDS = 500
_LINE_END = re.compile(r"\r\n|\r|\n")
_LONGEST_LINE = 80
_MOST_ROWS = 16


class ArgumentField(forms.CharField):
    def __init__(self, name: str, original: Any) -> None:
        self.original, self.kind = original, _kind(original)
        shown = original if isinstance(original, str) else jsontext.dumps(original, indent=2)
        super().__init__(label=name, required=False, strip=False, initial=shown, widget=_widget(original, shown))

    @property
    def is_disguised(self) -> bool:
        """Whether the value has misleading characters, which an input cannot mark."""
        return bool(json_html.marker_kinds(self.original))

    @property
    def holds_secret(self) -> bool:
        """Whether the value has a secret, which an input cannot mask."""
        return bool(json_html.mask_count(json_html.value_html(self.original, str(self.label))))

    def clean(self, value: Any) -> Any:
        # A browser sends every line end as CRLF, whatever it was given.
        if value is None or _LINE_END.split(value) == _LINE_END.split(self.initial):
            return self.original
        typed = super().clean(value)
        if isinstance(self.original, str):
            return _with_line_ends_of(self.original, typed)
        wrong_type = _("This must stay %s.") % self.kind
        try:
            parsed = jsontext.loads(typed.encode())
        except Invalid as refusal:
            digits = _("Write digits, with a point for a fraction and no separators, such as 1240.5.")
            hint = digits if isinstance(self.original, int | Decimal) else translated(refusal.errors[0].detail)
            raise forms.ValidationError([wrong_type, hint]) from None
        if self.original is not None and _kind(parsed) != self.kind:
            raise forms.ValidationError(wrong_type)
        return parsed


class ArgumentForm(Form):
    def __init__(self, args: dict[str, Any], editable: list[str], data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id="%s")
        self._args = args
        offered = set(editable[:MOST_FIELDS])
        # Fields are named by position, since an agent chooses the names.
        self._names = {f"argument-{place}": name for place, name in enumerate(args) if name in offered}
        self.fields = {field: ArgumentField(name, args[name]) for field, name in self._names.items()}
        self.fixed = {name: value for name, value in args.items() if name not in offered}

    def refuse(self, refusal: Refusal) -> None:
        """Shows each fault against the tool's schema by its argument's field, if it has one."""
        if not (isinstance(refusal, Invalid) and refusal.reason.code == ARGS_INVALID):
            super().refuse(refusal)
            return
        fields: dict[Path, str] = {("args", name): field for field, name in self._names.items()}
        for error in refusal.errors:
            assert isinstance(error.detail, Phrase)
            self.add_error(fields.get(error.path[:2]), argument_fault(error.detail))

    def edited(self) -> dict[str, Any]:
        return self._args | {name: self.cleaned_data[field] for field, name in self._names.items()}


def _kind(value: Any) -> str:
    kinds: list[tuple[Any, str]] = [
        (str, _("text")),
        (bool, _("true or false")),
        (int | Decimal, _("a number")),
        (list, _("a list, in JSON")),
        (dict, _("an object, in JSON")),
    ]
    return next((words for kind, words in kinds if isinstance(value, kind)), _("any JSON value"))


def _widget(original: Any, shown: str) -> forms.Widget:
    if isinstance(original, bool):
        return forms.Select(choices=[("true", "true"), ("false", "false")])
    literal = {"spellcheck": "false", "autocapitalize": "off", "autocorrect": "off", "dir": "ltr"}
    lines = len(_LINE_END.split(shown))
    if lines == 1 and len(shown) <= _LONGEST_LINE and not isinstance(original, list | dict):
        # A number input would round what a float cannot hold.
        return forms.TextInput(literal)
    return forms.Textarea(literal | {"rows": min(_MOST_ROWS, lines + 1 + len(shown) // _LONGEST_LINE)})


def _with_line_ends_of(original: str, typed: str) -> str:
    """Restores the line ends. An unchanged line keeps its own, and a new line gets the most common one."""
    old_ends, lines = _LINE_END.findall(original), _LINE_END.split(typed)
    usual = Counter(old_ends).most_common(1)[0][0] if old_ends else "\n"
    ends = [usual] * (len(lines) - 1)
    if len(set(old_ends)) > 1:
        for old, new, size in SequenceMatcher(None, _LINE_END.split(original)[:-1], lines[:-1]).get_matching_blocks():
            ends[new : new + size] = old_ends[old : old + size]
    return "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))
