"""Schedules: weekly hours in a time zone. They follow the clock on the wall, so a clock change moves them with it."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from admission.base import zones
from admission.base.reasons import clipped, phrase
from admission.base.schema import Day, Document, Many, Zone

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HORIZON = timedelta(days=400)
"""How far ahead a change is looked for. A schedule may have none at all."""
_MINUTES_IN_A_DAY = 24 * 60
_MINUTES_IN_A_WEEK = 7 * _MINUTES_IN_A_DAY
_DASHES = re.compile(" ?[-~\N{EN DASH}\N{EM DASH}] ?| to ")
_RANGE = re.compile(r"([a-z ,-]*?)[ ,:]*([0-9]{1,2})[:.]([0-5][0-9])-([0-9]{1,2})[:.]([0-5][0-9])")


class Hours(NamedTuple):
    """One range of a schedule, in minutes after midnight. It ends on the next day if `end` is before `start`."""

    days: frozenset[int]
    """The days on which it begins. Monday is 0."""
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start + (_MINUTES_IN_A_DAY if self.end < self.start else 0)


@lru_cache(maxsize=1024)
def parse_hours(text: str) -> Hours:
    """Reads a range such as `Mon-Fri 09:00-18:00`. Without days, it is for every day."""
    words = unicodedata.normalize("NFKC", clipped(text)).lower().split()
    if not (parts := _RANGE.fullmatch(_DASHES.sub("-", " ".join(words)))):
        raise ValueError(phrase("Write hours as 'Mon-Fri 09:00-18:00', in quotes and with the 24-hour clock."))
    start, end = (int(parts[at]) * 60 + int(parts[at + 1]) for at in (2, 4))
    if start >= _MINUTES_IN_A_DAY or end > _MINUTES_IN_A_DAY:
        raise ValueError(phrase("A range begins by 23:59, and ends by 24:00. It may cross midnight: 22:00-06:00."))
    if start == end:
        raise ValueError(phrase("This range ends when it begins. For a whole day, write 00:00-24:00."))
    if end < start < 13 * 60 and len(parts[4]) == 1 and end >= 60:
        # "9:00-5:00" would hold the whole night, and is far more likely to mean five in the afternoon.
        raise ValueError(phrase("Use the 24-hour clock, as in 09:00-17:00. For the next morning, write 09:00-05:00."))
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
        return self._open_minutes[_minute_of_week(local)] and local.date() not in self._closed_days

    def next_change(self, after: datetime) -> datetime | None:
        """When it next opens or closes. It may be None if that is further away than `HORIZON`."""
        is_open, moment = self.contains(after), after.astimezone(UTC)
        if is_open and not self._boundaries:
            # Open around the clock, so only a closed date ends it.
            zone = ZoneInfo(self.timezone)
            today = after.astimezone(zone).date()
            if (closed := min((day for day in self._closed_days if day > today), default=None)) is None:
                return None
            moment = max(moment, zones.start_of(closed, zone) - timedelta(days=1))
        while moment < after + HORIZON:
            moment = self._next_possible_change(moment)
            if self.contains(moment) is not is_open:
                return moment
        return None

    def first_moment_outside(self, since: datetime) -> datetime | None:
        return self.next_change(since) if self.contains(since) else since

    def _next_possible_change(self, after: datetime) -> datetime:
        """When the wall clock next shows midnight or a boundary of the hours, or jumps."""
        zone = ZoneInfo(self.timezone)
        local = after.astimezone(zone)
        minute = _minute_of_week(local)
        upcoming = minute - minute % _MINUTES_IN_A_DAY + _MINUTES_IN_A_DAY
        place = bisect_right(self._boundaries, minute)
        if place < len(self._boundaries) and local.date() not in self._closed_days:
            upcoming = min(upcoming, self._boundaries[place])
        start = after - timedelta(seconds=local.second, microseconds=local.microsecond)
        end = start + timedelta(minutes=upcoming - minute)
        return zones.clock_change(after.replace(microsecond=0), end, zone) or end

    @cached_property
    def _open_minutes(self) -> list[bool]:
        """Whether the hours hold each minute of the week, from Monday's first."""
        minutes = [False] * _MINUTES_IN_A_WEEK
        for hours in map(parse_hours, self.hours):
            for day in hours.days:
                start = day * _MINUTES_IN_A_DAY + hours.start
                this_week = min(hours.length, _MINUTES_IN_A_WEEK - start)
                minutes[start : start + this_week] = [True] * this_week
                minutes[: hours.length - this_week] = [True] * (hours.length - this_week)
        return minutes

    @cached_property
    def _boundaries(self) -> list[int]:
        """The minutes of the week at which the hours begin or end."""
        minutes = self._open_minutes
        return [minute for minute, is_open in enumerate(minutes) if is_open is not minutes[minute - 1]]

    @cached_property
    def _closed_days(self) -> frozenset[date]:
        return frozenset(self.closed_on)


def _minute_of_week(local: datetime) -> int:
    return local.weekday() * _MINUTES_IN_A_DAY + local.hour * 60 + local.minute
