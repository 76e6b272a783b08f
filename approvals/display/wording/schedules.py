"""Describes a schedule in one sentence."""

from collections.abc import Iterator
from itertools import groupby

from django.utils import formats
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _, pgettext

from admission.base.reasons import listed
from admission.policy.schedules import Hours, Schedule, parse_hours

_DATES_SHOWN = 20


def schedule(schedule: Schedule) -> str:
    ranges = (_range(parse_hours(each)) for each in schedule.hours)
    parts = {"hours": pgettext("between ranges of hours", "; ").join(ranges), "zone": schedule.timezone}
    if not schedule.closed_on:
        return _("%(hours)s (%(zone)s time).") % parts
    dates = (formats.date_format(each, pgettext("date format", "j M Y")) for each in sorted(set(schedule.closed_on)))
    return _("%(hours)s (%(zone)s time), except on %(dates)s.") % (parts | {"dates": listed(dates, _DATES_SHOWN)})


def clock_time(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def runs_of(days: list[int]) -> list[list[int]]:
    """Splits sorted weekdays into runs of days that follow each other."""
    return [list(run) for _gap, run in groupby(days, key=lambda day: day - days.index(day))]


def _range(hours: Hours) -> str:
    text = _("%(days)s from %(start)s to %(end)s")
    if hours.end - hours.start == 24 * 60:
        text = _("%(days)s, all day")
    elif hours.end < hours.start:
        text = _("%(days)s from %(start)s to %(end)s the next day")
    start, end = clock_time(hours.start), clock_time(hours.end)
    days = _("Every day") if len(hours.days) == len(WEEKDAYS) else ", ".join(_days(sorted(hours.days)))
    return text % {"days": days, "start": start, "end": end}


def _days(days: list[int]) -> Iterator[str]:
    for run in runs_of(days):
        names = [str(WEEKDAYS[day]) for day in run]
        if len(names) > 2:
            yield _("%(first_day)s to %(last_day)s") % {"first_day": names[0], "last_day": names[-1]}
        else:
            yield from names
