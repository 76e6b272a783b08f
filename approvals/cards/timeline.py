"""Queries for a card's past: its events, its revisions, its facts, and which of them a person has seen."""

from django.db.models import F

from admission.card.erased import ERASED
from approvals.core import transactions
from approvals.models import Card, Event, FactsSighting, LookedUp, Revision, Sighting, User

MOST_EVENTS = 200


def latest_events(card: Card, after: int = 0) -> list[Event]:
    """Lists events oldest first, up to the `seq` at which the card was read."""
    events = card.events.filter(seq__gt=max(after, card.seq - MOST_EVENTS), seq__lte=card.seq)
    return list(events.order_by("seq"))


def first_matrix_version(card: Card) -> int:
    """Finds the matrix version that first routed the current revision on its present facts. A refresh is no new one."""
    written = card.revisions.filter(is_refresh=False).order_by("-number").values("number")[:1]
    routings = card.routings.filter(revision__gte=written, looked_up=card.looked_up_id)
    return routings.order_by("id").values_list("matrix_id", flat=True).first() or card.matrix_id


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


def facts_at(card: Card, seq: int, *, is_after: bool = False) -> LookedUp | None:
    """Finds the facts that the card had at this event, or with `is_after` those that were read after its action."""
    readings = card.readings.filter(seq__lte=seq, is_after=is_after)
    return readings.select_related("content").order_by("-seq").first()


def record_facts_seen(card: Card, person: User, seq: int) -> int | None:
    """Notes that the person has the facts of this event on their page. Returns the `seq` of those they saw before."""
    theirs = FactsSighting.objects.filter(card=card, person=person)
    latest, before = theirs.values_list("seq", "seq_before").first() or (None, None)
    if latest is not None and latest >= seq:
        return before if latest == seq else None
    with transactions.writing():
        FactsSighting.objects.bulk_create([FactsSighting(card=card, person=person, seq=seq)], ignore_conflicts=True)
        theirs.filter(seq__lt=seq).update(seq_before=F("seq"), seq=seq)
    return latest
