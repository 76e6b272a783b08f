"""A card's records, up to the `seq` at which the card was read, so that both tell of one moment."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from approvals.models import Admission, Card, Decision, Observation, Outcome
from approvals.models.prepared import prepared


def decisions(card: Card) -> list[Decision]:
    if not card.has_decisions:
        return []
    return _decisions(card.id, card.seq)


@prepared
def _decisions(card_id: UUID, seq: int) -> QuerySet[Decision]:
    return Decision.objects.filter(card_id=card_id, seq__lte=seq).select_related("by").order_by("seq")


def admission(card: Card) -> Admission | None:
    return Admission.objects.get(card=card) if card.state.admission else None


def observations(card: Card) -> list[Observation]:
    if not card.state.observations:
        return []
    found = Observation.objects.filter(card=card, seq__lte=card.seq)
    return list(found.select_related("by", "content").order_by("seq"))


def report(card: Card) -> dict[str, Any]:
    """What the agent said of the outcome. Empty if it has said nothing."""
    if not (card.state.outcome and card.state.outcome.reported):
        return {}
    content = Outcome.objects.select_related("content").get(admission_id=card.id, reported=True).content
    return content.value if content else {}
