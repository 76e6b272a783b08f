"""A card's past, as its page tells it."""

from admission.card.erased import ERASED
from approvals.models import Card, Event

MOST_EVENTS = 200


def latest_events(card: Card, after: int = 0) -> list[Event]:
    """Oldest first, up to the `seq` at which the card was read."""
    events = card.events.filter(seq__gt=max(after, card.seq - MOST_EVENTS), seq__lte=card.seq)
    return list(events.order_by("seq"))


def first_matrix_version(card: Card) -> int:
    """The version that first routed what is now on the card. A refresh does not start afresh."""
    written = card.revisions.filter(digest=card.state.digest).order_by("number").values("number")[:1]
    versions = card.routings.filter(revision__gte=written).order_by("id").values_list("matrix_id", flat=True)
    return versions.first() or card.matrix_id


def was_erased_since(card: Card, seq: int) -> bool:
    return card.is_erased and card.events.filter(seq__gt=seq, type=ERASED).exists()
