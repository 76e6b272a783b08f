"""Reads a card's records up to the `seq` at which the card was read, so that both show the same moment."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from admission.base import jsontext
from approvals.db.prepared import prepared
from approvals.models import Admission, Card, Content, Decision, Observation, Outcome, Revision

_LATEST = 5


def decisions(card: Card) -> list[Decision]:
    return _decisions(card.id, card.seq) if card.has_decisions else []


@prepared
def _decisions(card_id: UUID, seq: int) -> QuerySet[Decision]:
    rows = Decision.objects.filter(card_id=card_id, seq__lte=seq).select_related("by").order_by("seq")
    return rows.only("by__username", *(each.name for each in Decision._meta.fields))


def admission(card: Card) -> Admission | None:
    return Admission.objects.get(card=card) if card.state.admission else None


def observations(card: Card) -> list[Observation]:
    if not card.state.observations:
        return []
    rows = Observation.objects.filter(card=card, seq__lte=card.seq)
    return list(rows.select_related("by", "content").order_by("seq"))


def report(card: Card) -> dict[str, Any]:
    """Returns the agent's report of the outcome. It is empty if there is none."""
    if not (card.state.outcome and card.state.outcome.reported):
        return {}
    return next((jsontext.loads_stored(text) for text in _report(card.id) if text), {})


@prepared
def _report(card_id: UUID) -> QuerySet[Outcome, str | None]:
    return Outcome.objects.filter(admission_id=card_id, reported=True).values_list("content__text", flat=True)


def edits(card: Card) -> Iterator[tuple[Revision, dict[str, Any], dict[str, Any]]]:
    """Each revision that a reviewer made, with the arguments before and after it. An erased card has none."""
    if card.is_erased or not any(each.details.get("edited") for each in card.decisions.all()):
        return
    revisions = card.revisions.select_related("content", "by")
    for number in card.revisions.filter(by__isnull=False).order_by("number").values_list("number", flat=True):
        before, after = revisions.filter(number__in=(number - 1, number)).order_by("number")
        yield after, before.content.value["action"]["args"], after.content.value["action"]["args"]


def latest_documents(card: Card) -> Iterator[dict[str, Any]]:
    """Its newest revisions, its report and its newest observations, one at a time."""
    revisions = card.revisions.filter(is_refresh=False).order_by("-number")[:_LATEST]
    for rows in (revisions, card.observations.order_by("-seq")[:_LATEST]):
        for content_id in rows.values_list("content_id", flat=True):
            yield Content.objects.get(id=content_id).value
    yield report(card)
