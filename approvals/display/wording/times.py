"""Formats times and durations for people. static/js/clock.js updates spans with the same rounding."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.utils import formats, timezone
from django.utils.translation import gettext as _, pgettext

from admission.base.times import format_duration


def units() -> dict[str, str]:
    return {"days": _("%d d"), "hours": _("%d h"), "minutes": _("%d min"), "seconds": _("%d s")}


def span(length: timedelta) -> str:
    """Formats a length of time briefly. It rounds down, so that a deadline never looks further off than it is."""
    minutes, seconds = divmod(max(0, int(length.total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        parts = [("days", days), ("hours", hours)]
    elif hours:
        parts = [("hours", hours), ("minutes", minutes)]
    else:
        parts = [("minutes", minutes)] if minutes else [("seconds", seconds)]
    words = units()
    return " ".join(words[unit] % count for place, (unit, count) in enumerate(parts) if count or place == 0)


def duration(length: timedelta) -> str:
    """Formats a length of time exactly. In English it reads as the matrix writes it."""
    words = {"d": _("%sd"), "h": _("%sh"), "m": _("%sm"), "s": _("%ss")}
    return re.sub(r"([\d.]+)([dhms])", lambda part: words[part[2]] % part[1], format_duration(length))


def moment(at: datetime) -> str:
    local, today = timezone.localtime(at), timezone.localdate()
    if local.year != today.year:
        return formats.date_format(local, pgettext("date format", "j M Y, H:i"))
    return formats.date_format(local, "H:i" if local.date() == today else pgettext("date format", "j M, H:i"))


def in_full(at: datetime) -> str:
    return formats.date_format(timezone.localtime(at), pgettext("date format", "j M Y, H:i:s T"))


def zone_named(name: str) -> ZoneInfo | None:
    if not name:
        return None
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
