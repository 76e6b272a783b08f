"""Reads the text of one field as a JSON value, exactly. What could mean two things is refused."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from admission.base import jsontext, limits, times
from admission.base.errors import Invalid
from approvals.display.wording.reasons import translated
from approvals.web.cards.questions.fields import Control

_INTEGER = re.compile(r"[+-]?\d+")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,4})?")
# As Chinese keyboards and word processors write them.
_SIGNS = str.maketrans("\u2212\uff0d\uff0b\uff0e", "--+.")


def read(control: Control, text: str) -> Any:
    """Raises a ValueError whose text, in the reader's language, names the cause."""
    try:
        if control in (Control.NUMBER, Control.INTEGER):
            return _number(text.translate(_SIGNS), is_whole=control is Control.INTEGER)
        if control is Control.DATE:
            return times.parse_day(text).isoformat()
        if control is Control.MOMENT:
            return _moment(text)
        return jsontext.loads(text.encode()) if control is Control.JSON else text
    except Invalid as refusal:
        raise ValueError(translated(refusal.errors[0])) from None
    except ValueError as error:
        raise ValueError(translated(error)) from None


def _number(text: str, *, is_whole: bool) -> Any:
    # 1,240 and 1.240 are each a thousand and more to some readers, and a little over one to others.
    if len(text) <= limits.NUMBER_DIGITS and (_INTEGER if is_whole else _NUMBER).fullmatch(text):
        return jsontext.loads(str(Decimal(text)).encode())
    if is_whole:
        raise ValueError(_("Write a whole number, in digits with no separators, such as 1240."))
    raise ValueError(_("Write digits, with a point for a fraction and no separators, such as 1240.5."))


def _moment(text: str) -> str:
    """Reads a time in the reader's zone, unless it has an offset."""
    if not re.fullmatch(r"[1-8]\d{3}-\d\d?-\d\d?[T ]\d\d?:.+", text):
        raise ValueError(_("Write a date with the year first, and a time, such as 2030-01-31 09:30."))
    try:
        return times.format_moment(forms.DateTimeField(input_formats=[]).clean(text))
    except forms.ValidationError as error:
        raise ValueError(" ".join(error.messages)) from None
