"""The oracle's own reading of the clock in Berlin. It uses no zone database, and nothing from `admission`.

Times are whole seconds after `ORIGIN`.
"""

from datetime import datetime, timedelta

ORIGIN = datetime(2031, 3, 4, 9, 0)  # noqa: DTZ001
"""In UTC. It is a Tuesday."""
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
HALF_HOUR = 1800
"""The schedules of the search change only on the half hour."""


def seconds_at(utc):
    return int((datetime.fromisoformat(utc) - ORIGIN).total_seconds())


def wall_clock(now):
    """Summer time lasts from the last Sunday of March to that of October, each at 01:00 UTC."""
    utc = ORIGIN + timedelta(seconds=now)
    last_days = (utc.replace(month=month, day=31, hour=1, minute=0, second=0) for month in (3, 10))
    begins, ends = (day - timedelta(days=day.isoweekday() % 7) for day in last_days)
    return utc + timedelta(hours=2 if begins <= utc < ends else 1)


def is_open(schedule, now):
    """It reads ranges only in the form `Mon-Fri 09:00-18:00`."""
    wall = wall_clock(now)
    shown = f"{wall:%H:%M}"
    for text in schedule["hours"]:
        (first, last), (start, end) = (part.split("-") for part in text.split())
        days = range(DAYS.index(first), DAYS.index(last) + 1)
        began_today = wall.weekday() in days and start <= shown and (shown < end or end < start)
        began_yesterday = (wall.weekday() - 1) % 7 in days and shown < end < start
        if began_today or began_yesterday:
            return f"{wall:%Y-%m-%d}" not in schedule.get("except", ())
    return False


def moments(since, until):
    """`since`, and every later moment up to `until` at which a schedule or a calendar could change."""
    return [since, *range(since - since % HALF_HOUR + HALF_HOUR, until + 1, HALF_HOUR)] if since <= until else []


def in_one_window(per, earlier, now):
    """Whether a budget with this `per` still counts at `now` what was admitted at `earlier`."""
    if isinstance(per, int):
        return now - earlier < per
    label = {"day": "%Y-%m-%d", "week": "%G-%V", "month": "%Y-%m"}[per]
    return wall_clock(earlier).strftime(label) == wall_clock(now).strftime(label)
