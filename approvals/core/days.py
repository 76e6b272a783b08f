"""Turns the card ids and the dates that people type into searches into filters."""

from datetime import date, datetime, time

from django.db.models import Q
from django.utils import timezone


def within(field: str, since: date | None, until: date | None) -> Q:
    """Filters by whole days in the reader's time zone. Both are included, and a missing one leaves that end open."""
    zone, condition = timezone.get_current_timezone(), Q()
    if since:
        condition &= Q(**{f"{field}__gte": datetime.combine(since, time.min, zone)})
    if until:
        condition &= Q(**{f"{field}__lte": datetime.combine(until, time.max, zone)})
    return condition
