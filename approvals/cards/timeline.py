"""Queries for a card's past: its events, its revisions, and which revisions a person has seen."""

from django.db.models import F

from admission.card.erased import ERASED
from approvals.core import transactions
from approvals.models import Card, Event, Revision, Sighting, User

MOST_EVENTS = 200


def latest_events(card: Card, after: int = 0) -> list[Event]:
    """Lists events oldest first, up to the `seq` at which the card was read."""
    events = card.events.filter(seq__gt=max(after, card.seq - MOST_EVENTS), seq__lte=card.seq)
    return list(events.order_by("seq"))


def first_matrix_version(card: Card) -> int:
    """Finds the matrix version that first routed the current revision. A refresh does not count as a new one."""
    written = card.revisions.filter(digest=card.state.digest).order_by("number").values("number")[:1]
    versions = card.routings.filter(revision__gte=written).order_by("id").values_list("matrix_id", flat=True)
    return versions.first() or card.matrix_id


def was_erased_since(card: Card, seq: int) -> bool:
    return card.is_erased and card.events.filter(seq__gt=seq, type=ERASED).exists()


def revisions(card: Card) -> list[Revision]:
    """Lists revisions oldest first, without their contents. Refreshes are left out, since they change only dates."""
    written = card.revisions.filter(number__lte=card.state.revision, is_refresh=False)
    return list(written.select_related("by").order_by("number"))


def last_decided_on(card: Card, person: User, before: int) -> int | None:
    decided = card.decisions.filter(revision__lt=before).values_list("by_id", "revision")
    return max((revision for by_id, revision in decided if by_id == person.id), default=None)


def last_seen(card: Card, person: User, before: int) -> int | None:
    """Finds the last earlier revision that the person saw. Nothing is recorded until a card has been revised."""
    seen = Sighting.objects.filter(card=card, person=person).values_list("revision", "revision_before").first()
    return next((number for number in seen or () if number and number < before), None)


def record_seen(card: Card, person: User, revision: int) -> None:
    theirs = Sighting.objects.filter(card=card, person=person)
    if theirs.filter(revision__gte=revision).exists():
        return
    with transactions.writing():
        Sighting.objects.bulk_create([Sighting(card=card, person=person, revision=revision)], ignore_conflicts=True)
        theirs.filter(revision__lt=revision).update(revision_before=F("revision"), revision=revision)
