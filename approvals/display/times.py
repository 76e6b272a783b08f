"""Spans of time in few words. static/js/clock.js keeps them current, with the same rounding."""

from datetime import timedelta

from django.utils.translation import gettext as _


def units() -> dict[str, str]:
    return {"days": _("%d d"), "hours": _("%d h"), "minutes": _("%d min"), "seconds": _("%d s")}


def span(length: timedelta) -> str:
    """Rounded down, so that a deadline never looks further off than it is."""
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
