from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from admission.base import times


@pytest.mark.parametrize(
    "text", ["1h30m", "1H 30M", " 90m\r\n", "90 m", "1.5h", "5400s", "5400", 5400, Decimal("54e2")]
)
def test_spellings_of_one_duration(text):
    assert times.parse_duration(text) == timedelta(minutes=90)


@pytest.mark.parametrize(
    "text", ["", "h", "1 hour", "30m1h", "500ms", "-5s", "1e3", "1:30", "PT1H", "٣s", True, [], {}]
)
def test_a_misspelt_duration_is_shown_examples(text):
    with pytest.raises(ValueError, match="90s, 15m"):
        times.parse_duration(text)


@pytest.mark.parametrize("text", [0, "0s", "0.5s", -1, "3651d", 10**400, Decimal("1e308")], ids=lambda v: str(v)[:9])
def test_a_duration_out_of_range_is_told_the_range(text):
    with pytest.raises(ValueError, match="from 1s to 3650d"):
        times.parse_duration(text)


@pytest.mark.parametrize("text", ["1s", "1.25s", "1m0.5s", "1h30m", "2d1s", "3650d"])
def test_a_duration_is_written_as_it_is_read(text):
    assert times.format_duration(times.parse_duration(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "2031-03-04T09:00:00Z",
        "2031-03-04t09:00:00z",
        " 2031-03-04 09:00:00+00:00\r\n",
        "2031-03-04T10:00:00+0100",
        "2031-03-04 10:00:00 +01",
        "2031-03-03T23:30-09:30",
        "2031-03-04T09:00:00.000000001Z",
        "2031-03-04T09:00:00,000Z",
    ],
)
def test_spellings_of_one_moment(text):
    assert times.parse_moment(text) == datetime(2031, 3, 4, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2031-03-04T09:00:00", "no offset"),
        ("2031-03-04", "RFC 3339"),
        ("04/03/2031 09:00", "RFC 3339"),
        (1930381200, "RFC 3339"),
        ("2031-02-30T09:00:00Z", "No such time"),
        ("2031-03-04T09:00:00+25:00", "No such time"),
        ("2031-03-04T09:00:00+00:75", "No such time"),
        ("0001-01-01T00:00:00+01:00", "year"),
        ("9999-12-31T23:59:59-01:00", "year"),
    ],
)
def test_a_bad_moment_is_told_why(text, cause):
    with pytest.raises(ValueError, match=cause):
        times.parse_moment(text)
