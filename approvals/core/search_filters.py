"""Turns the card ids and the dates that people type into searches into filters."""

import re
from datetime import date, datetime, time
from uuid import UUID

from django.db.models import Q
from django.utils import timezone


def card_id_in(typed: str) -> str:
    """Extracts a card's id from typed text, which may be the address of any of its pages."""
    return re.split("[/?#]", typed.strip().rpartition("cards/")[2])[0]


def card_id_range(digits: str) -> tuple[UUID, UUID]:
    """Returns the lowest and the highest id with this prefix. Raises ValueError unless it is hexadecimal."""
    return UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))


def within_days(field: str, since: date | None, until: date | None) -> Q:
    """Filters by whole days in the reader's time zone. Both are included, and a missing one leaves that end open."""
    zone, condition = timezone.get_current_timezone(), Q()
    if since:
        condition &= Q(**{f"{field}__gte": datetime.combine(since, time.min, zone)})
    if until:
        condition &= Q(**{f"{field}__lte": datetime.combine(until, time.max, zone)})
    return condition
