"""A card's records, up to the `seq` at which the card was read, so that both tell of one moment."""

from typing import Any

from approvals.models import Admission, Card, Decision, Observation, Outcome


def decisions(card: Card) -> list[Decision]:
    if not card.has_decisions:
        return []
    return list(Decision.objects.filter(card=card, seq__lte=card.seq).select_related("by").order_by("seq"))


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
