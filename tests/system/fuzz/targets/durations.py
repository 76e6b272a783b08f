"""A duration or a time means what plain arithmetic on its digits says, and is written so that it reads back."""

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from admission.base import times

SEEDS = [b"90", b"1.5", b"2d 1H 30m 0.25s", b"2030-01-31T09:30:00Z", b"2030-01-31 09:30:59,1234567 -0130"]
WORDS = ["d", "h", "m", "s", "+01:00", "75", "-23", "T24", ":60", "\xa0", "\u0663", ".000001"]
UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}


def check(raw):
    text = raw.decode(errors="replace")
    return check_duration(text) or check_moment(text)


def check_duration(text):
    try:
        duration = times.parse_duration(text)
    except ValueError:
        return False
    parts = re.findall(r"\s*([0-9.]+)\s*([a-z]*)\s*|(.)", text.lower(), re.DOTALL)
    assert not any(stray for _number, _unit, stray in parts)
    assert len(parts) == 1 or all(unit for _number, unit, _stray in parts)
    seconds = sum(Fraction(number) * UNITS[unit] for number, unit, _stray in parts)
    assert 1 <= seconds <= 3650 * 86400
    assert abs(duration // timedelta(microseconds=1) - seconds * 10**6) < 1
    assert times.parse_duration(times.format_duration(duration)) == duration
    return True


def check_moment(text):
    try:
        moment = times.parse_moment(text)
    except ValueError:
        return False
    text = text.strip().upper()
    clock, sign, offset = re.split("([-+Z])", text[11:])
    whole, _point, fraction = clock.strip().replace(",", ".").partition(".")
    fields = [*text[:10].split("-"), *whole.split(":")]
    local = datetime(*map(int, fields), microsecond=int(fraction[:6].ljust(6, "0")), tzinfo=UTC)
    hours, minutes = int(offset[:2] or 0), int(offset[2:].lstrip(":") or 0)
    assert hours < 24
    assert minutes < 60
    assert moment == local + timedelta(hours=hours, minutes=minutes) * (1 if sign == "-" else -1)
    assert times.parse_moment(times.format_moment(moment)) == moment
    return True
