"""Time zones by name, and the moments at which their days begin and their clocks change."""

from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from admission.base.reasons import clipped, phrase

_SECOND = timedelta(seconds=1)


def parse_zone(value: object) -> str:
    """Returns the zone's name as the IANA database spells it."""
    typed = "_".join(clipped(str(value)).split()).lower()
    if name := _names().get(typed):
        return name
    close = [each for each in _names() if each.endswith(f"/{typed}")] or get_close_matches(typed, _names(), n=1)
    example = _names()[close[0]] if close else "Europe/Berlin"
    raise ValueError(phrase("Unknown time zone. Write it as in the IANA database, such as %(name)s.", name=example))


def names() -> list[str]:
    return list(_names().values())


@cache
def _names() -> dict[str, str]:
    # `localtime` is whatever this machine is set to, so two servers could disagree about it.
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def start_of(day: date, zone: ZoneInfo) -> datetime:
    """The first moment of a day. Where a clock change skips midnight, that is the moment of the change."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def clock_change(start: datetime, end: datetime, zone: ZoneInfo) -> datetime | None:
    """The moment between two others, a day apart at most, at which the zone's clocks change."""
    offset = start.astimezone(zone).utcoffset()
    if end.astimezone(zone).utcoffset() == offset:
        return None
    while (seconds := (end - start) // _SECOND) > 1:
        middle = start + seconds // 2 * _SECOND
        start, end = (middle, end) if middle.astimezone(zone).utcoffset() == offset else (start, middle)
    return end
