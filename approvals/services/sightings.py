"""Remembers which revision of a card a person has seen."""

from django.db.models import F

from approvals.models import Card, Sighting, User
from approvals.services import locks


def note(card: Card, person: User, revision: int) -> None:
    theirs = Sighting.objects.filter(card=card, person=person)
    if theirs.filter(revision__gte=revision).exists():
        return
    with locks.writing():
        Sighting.objects.bulk_create([Sighting(card=card, person=person, revision=revision)], ignore_conflicts=True)
        theirs.filter(revision__lt=revision).update(revision_before=F("revision"), revision=revision)
