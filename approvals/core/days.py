"""Whole days, as the reader's calendar has them."""

from datetime import date, datetime, time

from django.db.models import Q
from django.utils import timezone


def within(field: str, since: date | None, until: date | None) -> Q:
    """Both days are included. Without one, that end is open."""
    zone, found = timezone.get_current_timezone(), Q()
    if since:
        found &= Q(**{f"{field}__gte": datetime.combine(since, time.min, zone)})
    if until:
        found &= Q(**{f"{field}__lte": datetime.combine(until, time.max, zone)})
    return found
