"""Reads the retention period, and finds the cards that are candidates for erasure."""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from approvals.core import standing_approvals
from approvals.models import Card, Installation


def days() -> int | None:
    return Installation.objects.values_list("retention_days", flat=True).get()


def ripe(age_in_days: int, now: datetime) -> QuerySet[Card]:
    """Returns the candidates, on each of which the engine decides. A standing approval in force protects its card."""
    old = Card.objects.filter(holds_content=True, is_open=False, changed_at__lte=now - timedelta(days=age_in_days))
    at_rest = old.filter(needs_attention=False, awaits_acceptance=False, due_at=None)
    return at_rest.exclude(id__in=standing_approvals.in_force(now).values("card"))


def with_same_action(card: Card) -> QuerySet[Card]:
    """Returns this agent's other unerased cards that contain the same arguments."""
    return Card.objects.filter(agent=card.agent_id, action=card.action, is_erased=False).exclude(id=card.id)
