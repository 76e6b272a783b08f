"""Schedules and calendar windows around clock changes, and the ways in which people write them."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from random import Random
from zoneinfo import ZoneInfo

import pytest

from admission.analysis import validation
from admission.base import amounts, times, zones
from admission.policy.schedules import Schedule, parse_hours
from admission.policy.windows import Period, parse_window
from tests.admission.world import START, invalid

MINUTE = timedelta(minutes=1)
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
CLOCK_CHANGES = [
    ("Europe/Berlin", date(2024, 3, 31)),
    ("Europe/Berlin", date(2024, 10, 27)),
    # At midnight: the day begins at 01:00, or the day before has its last hour twice.
    ("America/Santiago", date(2024, 9, 8)),
    ("America/Santiago", date(2024, 4, 7)),
    # The day's first hour comes twice.
    ("America/Havana", date(2024, 11, 3)),
    # By half an hour.
    ("Australia/Lord_Howe", date(2024, 10, 6)),
    ("Australia/Lord_Howe", date(2024, 4, 7)),
    # The whole day was skipped.
    ("Pacific/Apia", date(2011, 12, 30)),
]
TIMES = ["00:00", "00:30", "01:00", "01:30", "01:45", "02:00", "02:15", "02:30", "03:00", "22:00", "23:00", "23:30"]


def minutes_around(day, zone):
    """Each minute of four days, with what the wall clock shows."""
    first = datetime(day.year, day.month, day.day, tzinfo=UTC) - timedelta(days=2)
    return [(moment, moment.astimezone(ZoneInfo(zone))) for moment in (first + n * MINUTE for n in range(4 * 1440))]


def holds(ranges, weekday, shown):
    return any(
        (weekday in days and start <= shown and (shown < end or end < start))
        or ((weekday - 1) % 7 in days and shown < end < start)
        for days, start, end in ranges
    )


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_each_change_is_where_a_scan_of_every_minute_finds_it(zone, day):
    random = Random(f"{zone} {day}")
    walls = [(moment, wall.date(), wall.isoformat()[11:16]) for moment, wall in minutes_around(day, zone)]
    for round_ in range(6):
        ranges = [(random.sample(range(7), random.choice([3, 7, 7])), *random.sample(TIMES, 2)) for _ in range(2)]
        ranges = [[(range(7), "00:00", "24:00")], [(range(7), "02:10", "02:20")], ranges[:1], ranges][min(round_, 3)]
        closed = [day + timedelta(days=random.randint(-1, 1)) for _ in range(random.randint(not round_, 2))]
        hours = [f"{','.join(DAYS[each] for each in days)} {start}-{end}" for days, start, end in ranges]
        schedule = Schedule.parse({"timezone": zone, "hours": hours, "except": list(map(str, closed))})

        scan = [(moment, on not in closed and holds(ranges, on.weekday(), shown)) for moment, on, shown in walls]
        changes = [moment for (_before, was_open), (moment, is_open) in pairwise(scan) if was_open != is_open]
        for moment, is_open in random.sample(scan, 40):
            assert schedule.contains(moment) == is_open, (schedule, moment)
        anywhere = [moment + random.random() * MINUTE for moment, _is_open in random.sample(scan, 40)]
        for after in [*changes, *(each - timedelta.resolution for each in changes), *anywhere]:
            expected, found = next((each for each in changes if each > after), None), schedule.next_change(after)
            assert found == expected if expected else found is None or found > scan[-1][0], (schedule, after)


@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_a_calendar_window_holds_exactly_the_minutes_of_its_days(zone, day):
    walls = minutes_around(day, zone)
    for period, label in {Period.DAY: "%j", Period.WEEK: "%V", Period.MONTH: "%m"}.items():
        for now, wall in walls[::45]:
            start, end = period.bounds(now, zone)
            edges = [start - timedelta.resolution, start, end - timedelta.resolution, end]
            labels = [each.astimezone(ZoneInfo(zone)).strftime(label) for each in edges]
            assert [each == wall.strftime(label) for each in labels] == [False, True, True, False]
            assert start <= now < end


def test_a_range_across_midnight_belongs_to_its_first_day_and_a_closed_date_does_not():
    schedule = Schedule.parse({"timezone": "UTC", "hours": "Sun 22:00-06:00", "except": "2031-03-17"})
    found = [START]
    for _ in range(4):
        found.append(schedule.next_change(found[-1]))
    assert [f"{each:%a %d %H}" for each in found[1:]] == ["Sun 09 22", "Mon 10 06", "Sun 16 22", "Mon 17 00"]


@pytest.mark.parametrize(
    ("hours", "closed", "change", "most_looks"),
    [
        ("00:00-24:00", [], None, 1),
        (["00:00-12:00", "12:00-00:00"], [-3], None, 1),
        ("00:00-24:00", range(300, 1300), datetime(2031, 12, 29, tzinfo=UTC), 3),
        ("09:00-18:00", range(300), datetime(2031, 12, 29, 9, tzinfo=UTC), 302),
        ("09:00-18:00", range(1000), None, 402),
    ],
)
def test_a_distant_change_costs_one_look_a_day_at_most(hours, closed, change, most_looks, monkeypatch):
    dates = [str(START.date() + timedelta(days=each)) for each in closed]
    schedule, looks, contains = (
        Schedule.parse({"timezone": "UTC", "hours": hours, "except": dates}),
        [],
        Schedule.contains,
    )
    monkeypatch.setattr(Schedule, "contains", lambda self, moment: looks.append(moment) or contains(self, moment))
    assert schedule.next_change(START) == change
    assert len(looks) <= most_looks


@pytest.mark.parametrize(
    "typed",
    [
        " mon-fri   9:00 - 18:00\r\n",
        "MONDAY \N{EN DASH} FRIDAY: 09.00\N{EN DASH}18.00",
        "Mo-Fr 09:00-18:00",
        "Mon to Fri, 09:00 to 18:00",
        "Mon, Tues, Wed-Fri 09:00-18:00",
        "Mon-Fri 09\N{FULLWIDTH COLON}00\N{FULLWIDTH TILDE}18\N{FULLWIDTH COLON}00",
    ],
)
def test_hours_as_people_type_them(typed):
    assert parse_hours(typed) == (frozenset(range(5)), 9 * 60, 18 * 60)


def test_days_wrap_around_the_week_and_may_be_left_out():
    assert parse_hours("Fri-Mon 22:00-6:00") == ({4, 5, 6, 0}, 22 * 60, 6 * 60)
    assert parse_hours("09:00-05:00") == (set(range(7)), 9 * 60, 5 * 60)


@pytest.mark.parametrize(
    ("read", "typed", "cause"),
    [
        (parse_hours, "Mon-Fri 9am-6pm", "24-hour clock"),
        (parse_hours, "Mon-Fri 9:00-5:00", "24-hour clock"),
        (parse_hours, "Mon-Fri 9-18", "Mon-Fri 09:00-18:00"),
        (parse_hours, "Mon-Fri 09:00-12:00, 13:00-18:00", "Mon-Fri 09:00-18:00"),
        (parse_hours, "Mon-Fri 09:60-18:00", "Mon-Fri 09:00-18:00"),
        (parse_hours, "Sat", "in quotes"),
        (parse_hours, "Mon-Fri 22:00-30:00", "may cross midnight"),
        (parse_hours, "00:00-00:00", "00:00-24:00"),
        (parse_hours, "Weekdays 09:00-18:00", "'weekdays' is no day"),
        (parse_hours, "T 09:00-18:00", "'t' is no day"),
        (times.parse_day, "01/02/2031", "year first"),
        (times.parse_day, "2031-01-02T00:00", "year first"),
        (times.parse_day, "2031-02-30", "No such time"),
        (zones.parse_zone, "Tokyo", "such as Asia/Tokyo"),
        (zones.parse_zone, "Europe/Pariss", "such as Europe/Paris"),
        (zones.parse_zone, "+01:00", "Unknown time zone"),
        (zones.parse_zone, "localtime", "Unknown time zone"),
        (parse_window, "daily", "day, week or month"),
        (parse_window, "1 month", "Write a duration"),
        *((amounts.parse, each, "no comma or unit") for each in ["2,000", "19,99", "€200", "2k", "-1", "NaN", True]),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(read, typed, cause):
    with pytest.raises(ValueError, match=cause):
        read(typed)


def test_dates_zones_windows_and_amounts_as_people_type_them():
    matrix = validation.read(
        "schedules:\r\n"
        "  shop: {timezone: ' america/new york ', hours: 09:00-18:00, except: [2031-1-2, 2031/01/03, 2031.01.04]}\r\n"
        "budgets:\r\n"
        "  - {name: a, max: ' 0.10 ', per: Month, timezone: utc}\r\n"
        "  - {name: b, max: 123456789012345678901234567890.01, per: 1D}\r\n"
    )
    assert matrix.schedules["shop"].timezone == "America/New_York"
    assert matrix.schedules["shop"].closed_on == tuple(date(2031, 1, day) for day in (2, 3, 4))
    assert [(each.max, each.per) for each in matrix.budgets] == [
        (Decimal("0.1"), Period.MONTH),
        (Decimal("123456789012345678901234567890.01"), timedelta(days=1)),
    ]


@pytest.mark.parametrize(("keys", "pointer"), [("per: day", "per"), ("per: 1d, timezone: UTC", "timezone")])
def test_only_a_calendar_window_has_a_zone(keys, pointer):
    with invalid(f"/budgets/0/{pointer}"):
        validation.read(f"budgets: [{{name: a, max: 1, {keys}}}]")
