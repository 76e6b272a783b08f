"""The window of time over which a budget sums: one that slides, or a day, week or month of the calendar."""

from datetime import date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from admission.base import times, zones
from admission.base.reasons import phrase
from admission.base.schema import Choice


class Period(Choice):
    DAY = "day"
    WEEK = "week"
    """It begins on Monday."""
    MONTH = "month"

    def first_day(self, day: date) -> date:
        if self is Period.MONTH:
            return day.replace(day=1)
        return day - timedelta(days=day.weekday()) if self is Period.WEEK else day

    def bounds(self, now: datetime, timezone: str) -> tuple[datetime, datetime]:
        """The start of the period that holds `now`, and the start of the next."""
        zone = ZoneInfo(timezone)
        first = self.first_day(now.astimezone(zone).date())
        in_the_next = first + timedelta(days={Period.DAY: 1, Period.WEEK: 7, Period.MONTH: 31}[self])
        return zones.start_of(first, zone), zones.start_of(self.first_day(in_the_next), zone)


def parse_window(value: object) -> timedelta | Period:
    if not (isinstance(value, str) and value.strip().isalpha()):
        return times.parse_duration(value)
    try:
        return Period(value)
    except ValueError:
        raise ValueError(phrase("Write a duration such as 1d or 4h, or else day, week or month.")) from None


def format_window(window: timedelta | Period) -> str:
    return window.value if isinstance(window, Period) else times.format_duration(window)


Window = Annotated[
    timedelta | Period,
    PlainValidator(parse_window),
    PlainSerializer(format_window, return_type=str),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number", "minimum": 1}], "examples": ["1d", "month"]}),
]
