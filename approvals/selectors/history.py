"""Searches all the cards that a person may see."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet, prefetch_related_objects

from admission import jsontext
from approvals.models import Card, Decision, User
from approvals.selectors import accounts, card_ids, cards, days, portions

EXPORT_BATCH = 50
_EXPORT_BATCH_BYTES = 2**20


@dataclass(frozen=True)
class Search:
    q: str = ""
    agent: str = ""
    tool: str = ""
    environment: str = ""
    person: str = ""
    status: str = ""
    since: date | None = None
    until: date | None = None
    """Both days are included, in the reader's time zone."""


def found(user: User, search: Search) -> QuerySet[Card]:
    """Newest first."""
    filters = {
        "agent__name__iexact": search.agent,
        "tool__icontains": search.tool,
        "environment__iexact": search.environment,
        "status": search.status,
    }
    conditions = [days.within("created_at", search.since, search.until), *map(_mentions, search.q.split())]
    if search.person:
        conditions.append(Q(_has_decision(by__username=accounts.normal_username(search.person))))
    matching = cards.visible_to(user).filter(*conditions, **{name: value for name, value in filters.items() if value})
    return matching.prefetch_related(*_records()).order_by("-created_at", "-id")


def older_than(matching: QuerySet[Card], card: Card) -> QuerySet[Card]:
    return matching.filter(Q(created_at__lt=card.created_at) | Q(id__lt=card.id), created_at__lte=card.created_at)


def in_batches(matching: QuerySet[Card]) -> Iterator[list[Card]]:
    """A query for each, so that a slow download holds no transaction open."""
    rest, has_more = matching, True
    while has_more:
        batch, has_more = portions.first(rest, EXPORT_BATCH, _EXPORT_BATCH_BYTES)
        if batch:
            prefetch_related_objects(batch, *_records())
            rest = older_than(matching, batch[-1])
            yield batch


def deciders(card: Card) -> list[str]:
    """Each once, in the order of their first decisions."""
    return list(dict.fromkeys(each.by.username for each in card.decisions.all()))


def _records() -> tuple[Any, ...]:
    return Prefetch("decisions", Decision.objects.select_related("by").order_by("seq")), "admission"


def _mentions(word: str) -> Q:
    # Spelt as in the stored JSON, where a quote or a backslash is escaped.
    mentions = Q(content__text__icontains=jsontext.dumps(word)[1:-1]) | Q(_has_decision(reason__icontains=word))
    with suppress(ValueError):
        mentions |= Q(id=UUID(card_ids.within(word)))
    return mentions


def _has_decision(**such: str) -> Exists:
    return Exists(Decision.objects.filter(card=OuterRef("pk"), **such))
