"""The fields in which Try is told what a card's lookups give."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from admission.base import jsontext
from admission.base.errors import Invalid
from approvals.display.values.text import spelled_out
from approvals.display.wording.reasons import translated
from approvals.matrices.text import yaml_writer
from approvals.web.editor.fields import Expression, Text, in_ascii

Kept = list[tuple[str, str]]
"""Each lookup's name with each field that it keeps."""

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_GROUPED_NUMBER = re.compile(r"[+-]?[0-9]+([ ,.'][0-9]+)*,[0-9]+(\.[0-9]+)?|[+-]?[1-9][0-9]{0,2}([ '][0-9]{3})+")
_UNSTATED, _NEEDS_JSON = object(), object()


class _Fact(Text):
    """A number, `true`, `false` or `null`, JSON that begins with a quote or a bracket, or else a text."""

    widget = forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"})

    def clean(self, value: Any) -> Any:
        typed = super().clean(value)
        plain = in_ascii(typed).lower()
        if _JSON_NUMBER.fullmatch(plain) or plain in ("true", "false", "null"):
            return _as_json(plain)
        if _GROUPED_NUMBER.fullmatch(plain):
            raise ValidationError(_("Write a plain number, such as 1200.50, or put a text in double quotes."))
        return _as_json(typed) if typed.startswith(('"', "[", "{")) else typed or _UNSTATED


class _Answer(Expression):
    def clean(self, value: Any) -> Any:
        return _as_json(typed) if (typed := super().clean(value)) else _UNSTATED


def _as_json(typed: str) -> Any:
    try:
        return jsontext.loads(typed.encode(errors="replace"))
    except Invalid as refusal:
        raise ValidationError([translated(error.detail) for error in refusal.errors]) from None


def key(lookup: str, field: str = "") -> str:
    """Names the form's field for one fact, or for a lookup's whole answer."""
    return f"fact-{lookup}-{quote(field, safe='')}" if field else f"answer-{lookup}"


def fields(kept: Kept) -> Iterator[tuple[str, forms.Field]]:
    for lookup, field in kept:
        yield key(lookup, field), _Fact(label=spelled_out(f"{lookup}.{field}"))
    for lookup in dict(kept):
        yield key(lookup), _Answer(label=_("The whole answer to %s, in JSON") % lookup)


def stated(kept: Kept, cleaned: Mapping[str, Any]) -> dict[str, Any]:
    """Returns what each lookup gives. One whose fields are all empty is left out."""
    facts: dict[str, Any] = {}
    for lookup, field in sorted(kept):
        if (value := cleaned[key(lookup, field)]) is _UNSTATED:
            continue
        *outer, name = field.split(".")
        within = facts.setdefault(lookup, {})
        for step in outer:
            within = within.setdefault(step, {})
            if not isinstance(within, dict):
                raise ValidationError({key(lookup, field): _("The field that holds this one is not an object.")})
        within[name] = value
    for lookup in dict(kept):
        if (answer := cleaned[key(lookup)]) is not _UNSTATED:
            if lookup in facts:
                raise ValidationError({key(lookup): _("State either the fields or the whole answer, not both.")})
            facts[lookup] = answer
    return facts


def as_typed(kept: Kept, facts: Mapping[str, Any]) -> dict[str, str]:
    """Returns form data for these facts. Those that lead through a list or a null need the box for the whole answer."""
    data = {}
    for lookup, answer in facts.items():
        values = {key(lookup, field): _at(answer, field) for name, field in kept if name == lookup}
        if any(each is _NEEDS_JSON for each in values.values()):
            data[key(lookup)] = yaml_writer.as_json(answer)
        else:
            data |= {name: _shortest(value) for name, value in values.items() if value is not _UNSTATED}
    return data


def _at(value: Any, field: str) -> Any:
    for step in field.split("."):
        if not isinstance(value, dict):
            return _UNSTATED if value is _UNSTATED else _NEEDS_JSON
        value = value.get(step, _UNSTATED)
    return value


def _shortest(value: Any) -> str:
    is_plain = isinstance(value, str) and value[:1].isalpha() and value.isprintable() and _Fact().clean(value) == value
    return value if is_plain else yaml_writer.as_json(value)
