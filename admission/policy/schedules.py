"""Schedules: weekly hours in a time zone. They follow the clock on the wall, so a clock change moves them with it."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from admission.base import zones
from admission.base.reasons import clipped, phrase
from admission.base.schema import Day, Document, Many, Zone

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HORIZON = timedelta(days=400)
"""How far ahead a change is looked for. A schedule may have none at all."""
_DAY = timedelta(days=1)
_MINUTES_IN_A_DAY = 24 * 60
_DASHES = re.compile(" ?[-\N{EN DASH}\N{EM DASH}] ?")
_RANGE = re.compile(r"([a-z ,-]*?)[ ,:]*([0-9]{1,2})[:.]([0-5][0-9])-([0-9]{1,2})[:.]([0-5][0-9])")


class Hours(NamedTuple):
    """One range of a schedule, in minutes after midnight. It ends on the next day if `end` is before `start`."""

    days: frozenset[int]
    """The days on which it begins. Monday is 0."""
    start: int
    end: int

    def contains(self, weekday: int, minute: int) -> bool:
        if self.start < self.end:
            return weekday in self.days and self.start <= minute < self.end
        return weekday in self.days if minute >= self.start else minute < self.end and (weekday - 1) % 7 in self.days


@lru_cache(maxsize=1024)
def parse_hours(text: str) -> Hours:
    """Reads a range such as `Mon-Fri 09:00-18:00`. Without days, it is for every day."""
    if not (parts := _RANGE.fullmatch(_DASHES.sub("-", " ".join(clipped(text).lower().split())))):
        raise ValueError(phrase("Write hours as 'Mon-Fri 09:00-18:00', in quotes and with the 24-hour clock."))
    start, end = (int(parts[at]) * 60 + int(parts[at + 1]) for at in (2, 4))
    if start >= _MINUTES_IN_A_DAY or end > _MINUTES_IN_A_DAY:
        raise ValueError(phrase("A range begins by 23:59, and ends by 24:00. It may cross midnight: 22:00-06:00."))
    if start == end:
        raise ValueError(phrase("This range ends when it begins. For a whole day, write 00:00-24:00."))
    spans = parts[1].replace(",", " ").split() or ["mon-sun"]
    return Hours(frozenset(day for span in spans for day in _days_in(span)), start, end)


def _days_in(span: str) -> Iterator[int]:
    first, dash, last = span.partition("-")
    start, end = _weekday(first), _weekday(last if dash else first)
    return ((start + step) % 7 for step in range((end - start) % 7 + 1))


def _weekday(typed: str) -> int:
    for number, name in enumerate(DAYS):
        if len(typed) >= 2 and name.lower().startswith(typed):
            return number
    raise ValueError(phrase("'%(name)s' is no day. Write Mon, Tue, Wed, Thu, Fri, Sat or Sun.", name=typed))


def _checked_hours(text: str) -> str:
    parse_hours(text)
    return " ".join(text.split())


class Schedule(Document):
    timezone: Zone
    hours: Annotated[Many[Annotated[str, AfterValidator(_checked_hours)]], Field(min_length=1, max_length=50)]
    """Ranges such as `Mon-Fri 09:00-18:00`. One that crosses midnight belongs to the day on which it begins."""
    closed_on: Many[Day] = Field(default=(), alias="except")
    """Dates that lie outside the schedule from midnight to midnight."""

    def contains(self, moment: datetime) -> bool:
        local = moment.astimezone(ZoneInfo(self.timezone))
        weekday, minute = local.weekday(), local.hour * 60 + local.minute
        is_within_hours = any(parse_hours(each).contains(weekday, minute) for each in self.hours)
        return is_within_hours and local.date() not in self.closed_on

    def next_change(self, after: datetime) -> datetime | None:
        """When it next opens or closes, if that is within `HORIZON`."""
        return next((each for each in _changes_from(self, after.astimezone(UTC).date()) if each > after), None)

    def first_moment_outside(self, since: datetime) -> datetime | None:
        return self.next_change(since) if self.contains(since) else since


@lru_cache(maxsize=1024)
def _changes_from(schedule: Schedule, day: date) -> list[datetime]:
    """The changes on this day in UTC, and the first one after it."""
    start, changes = datetime.combine(day, time(), UTC), []
    is_open = schedule.contains(start)
    for days in range(HORIZON.days):
        for moment in _possible_changes(schedule, start + days * _DAY):
            if schedule.contains(moment) is not is_open:
                is_open = not is_open
                changes.append(moment)
                if days or moment == start + _DAY:
                    return changes
    return changes


def _possible_changes(schedule: Schedule, start: datetime) -> list[datetime]:
    """The moments in the 24 hours after `start` at which the wall clock shows a boundary, or jumps."""
    zone, end = ZoneInfo(schedule.timezone), start + _DAY
    minutes = {0, *(minute for each in map(parse_hours, schedule.hours) for minute in (each.start, each.end))}
    days = (start.date() - _DAY, start.date(), end.date())
    walls = [datetime.combine(day, time(), zone) + timedelta(minutes=minute) for day in days for minute in minutes]
    # When the clocks go back, a time comes twice.
    moments = {wall.replace(fold=fold).astimezone(UTC) for wall in walls for fold in (0, 1)}
    return sorted(each for each in (*moments, zones.clock_change(start, end, zone)) if each and start < each <= end)
