"""Writes dates and times in the reader's zone. What could mean two moments, such as 03/04/2027, is not guessed."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.utils import formats, timezone
from django.utils.translation import gettext as _, pgettext

from approvals.display.values.forms.money import EXACT, number

_ISO = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)"
    r"(?:[T ](?P<time>\d\d:\d\d(?::\d\d(?:\.\d{1,12})?)?) ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?[0-5]\d)?)?)?",
    re.ASCII | re.IGNORECASE,
)
_LONGEST = 60
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DIGITS_TO_MICROSECONDS = {"seconds": 6, "milliseconds": 3}


def date_text(value: Any, unit: str | None = None) -> str | None:
    """Returns the date as plain text, or None if it cannot be read as one. Only with a `unit` is a number a date."""
    try:
        found = _read(value, unit)
        if not isinstance(found, datetime):
            return formats.date_format(found, pgettext("date format", "D j M Y")) if found else None
        local = timezone.localtime(found)
    except (ValueError, OverflowError):
        return None
    day = formats.date_format(local, pgettext("date format", "D j M Y"))
    return f"{day}, {local:%H:%M}{f':{local:%S}' if local.second else ''} {local.tzname()}"


def remark(value: Any, unit: str | None = None) -> str:
    """Says why a value cannot be read as a date."""
    if date_text(value, unit):
        return ""
    parts = _parts(value)
    return _("No time zone") if parts and parts["time"] and not parts["zone"] else _("Not a clear date")


def _read(value: Any, unit: str | None) -> date | None:
    if unit and (count := number(value)) is not None:
        return _EPOCH + timedelta(microseconds=int(count.scaleb(_DIGITS_TO_MICROSECONDS[unit], EXACT)))
    if (parts := _parts(value)) is None:
        return None
    if not parts["time"]:
        return date.fromisoformat(parts["day"])
    if not (zone := parts["zone"]):
        return None
    return datetime.fromisoformat(f"{parts['day']}T{parts['time']}{'Z' if zone.isalpha() else zone}")


def _parts(value: Any) -> re.Match[str] | None:
    return _ISO.fullmatch(value.strip(" \r\n")) if isinstance(value, str) and len(value) <= _LONGEST else None
