"""Parses and formats durations and timestamps, as agents and admins write them."""

import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from admission.base.reasons import phrase

LONGEST = timedelta(days=3650)

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]{1,15}(?:\.[0-9]{1,9})?"
_SECONDS = re.compile(_NUMBER)
_DURATION = re.compile("".join(rf"(?:({_NUMBER}) ?{unit} ?)?" for unit in _UNITS))
_DAY = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)? ?(Z|[+-]\d\d(?::?(\d\d))?)?", re.ASCII)


def parse_duration(value: object) -> timedelta:
    seconds = _seconds(value)
    if seconds is None:
        raise ValueError(phrase("Write a duration as 90s, 15m, 4h, 2d, 1h30m or a number of seconds."))
    if not 1 <= seconds <= LONGEST.total_seconds():
        raise ValueError(phrase("A duration must be from 1s to %(most)sd.", most=LONGEST.days))
    return timedelta(seconds=float(seconds))


def format_duration(duration: timedelta) -> str:
    rest, parts = duration // timedelta(seconds=1), []
    for unit, size in _UNITS.items():
        count, rest = divmod(rest, size)
        fraction = f".{duration.microseconds:06}".rstrip("0") if unit == "s" and duration.microseconds else ""
        if count or fraction:
            parts.append(f"{count}{fraction}{unit}")
    return "".join(parts) or "0s"


def parse_moment(value: object) -> datetime:
    text = (value.isoformat() if isinstance(value, datetime) else str(value)).strip().upper()
    shape = _MOMENT.fullmatch(text)
    if not shape:
        raise ValueError(phrase("Write a time in RFC 3339 with an offset, such as 2030-01-31T09:30:00Z."))
    if not shape[1]:
        raise ValueError(phrase("The time has no offset, so its zone is unknown. End it with Z or one such as +01:00."))
    try:
        if shape[2] and int(shape[2]) > 59:  # Python would carry them into the hours.
            raise ValueError("an offset's minutes must be in 0..59")
        moment = datetime.fromisoformat(text[: shape.start(1)].rstrip() + shape[1])
    except ValueError as error:
        raise ValueError(phrase("No such time: %(error)s.", error=error)) from None
    # Leaves room to add any offset and duration without overflow.
    if not 1000 <= moment.year <= 9000:
        raise ValueError(phrase("The year must be from 1000 to 9000."))
    return moment.astimezone(UTC)


def parse_day(value: object) -> date:
    """Reads a date whose year comes first. In any other order, the day and the month could be mistaken."""
    if not (parts := _DAY.fullmatch(str(value).strip())):
        raise ValueError(phrase("Write a date with the year first, such as 2030-01-31."))
    try:
        return date(*map(int, parts.groups()))
    except ValueError as error:
        raise ValueError(phrase("No such time: %(error)s.", error=error)) from None


def format_moment(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _seconds(value: object) -> Decimal | None:
    if isinstance(value, timedelta):
        return Decimal(repr(value.total_seconds()))
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return Decimal(value) if Decimal(value).is_finite() else None
    if not isinstance(value, str):
        return None
    text = " ".join(value.lower().split())
    if _SECONDS.fullmatch(text):
        return Decimal(text)
    if not text or not (parts := _DURATION.fullmatch(text)):
        return None
    return Decimal(sum(Decimal(count or 0) * size for count, size in zip(parts.groups(), _UNITS.values(), strict=True)))


def format_minute(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
