"""Searches every event, newest first.

No index serves most filters, since each would slow every write. A search reads stretches of the primary key instead,
and when its time is up it says how far it got.
"""

import json
import time
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from approvals.models import Agent, AuthorKind, Card, ChainLink, Decision, Event
from approvals.selectors import accounts, days

STRETCH = 20_000
SECONDS = 1.0
_CARDS_BY_PREFIX = 50
_SIGN_INS = Q(type__in=("signed_in", "signed_out", "sign_in_ended", "sign_in_failed", "identity_confirmed"))


@dataclass(frozen=True)
class Search:
    q: str = ""
    about: str = ""
    """`cards`, `installation`, `sign-ins` or `all`. Empty leaves out sign-ins, which would drown the rest."""
    type: str = ""
    person: str = ""
    agent: str = ""
    card: str = ""
    """The hexadecimal digits with which its id begins."""
    since: date | None = None
    until: date | None = None
    """Both days are included, in the reader's time zone."""


@dataclass(frozen=True)
class Found:
    events: list[Event]
    before: int | None
    """Where the search goes on. None once it has reached the first event."""


def page(search: Search, before: int | None, size: int) -> Found:
    """Each event comes with its card's `agent` and `tool`."""
    matching, end = _matching(search).order_by("-id"), time.monotonic() + SECONDS
    after_last = Event.objects.aggregate(last=Max("id", default=0))["last"] + 1
    reached = min(before or after_last, after_last)
    ids: list[int] = []
    while reached > 1 and len(ids) <= size:
        start = 0 if search.card else reached - STRETCH
        ids += matching.filter(id__gte=start, id__lt=reached).values_list("id", flat=True)[: size + 1 - len(ids)]
        reached = start
        if time.monotonic() > end:
            break
    named = Event.objects.annotate(agent=F("card__agent__name"), tool=F("card__tool"))
    events: list[Event] = list(named.filter(id__in=ids[:size]).order_by("-id"))
    return Found(events, ids[size - 1] if len(ids) > size else reached if reached > 1 else None)


def positions_of(events: list[Event]) -> dict[int, int]:
    """Of those that are linked. As a join, SQLite with old statistics reads the whole chain for each."""
    return dict(ChainLink.objects.filter(event__in=events).values_list("event", "position"))


def decisions_of(events: list[Event]) -> list[Decision]:
    decided = [each for each in events if each.type == "decided"]
    places = {(each.card_id, each.seq) for each in decided}
    near = Decision.objects.filter(card__in={each.card_id for each in decided}, seq__in={each.seq for each in decided})
    return [each for each in near if (each.card_id, each.seq) in places]


def _matching(search: Search) -> QuerySet[Event]:
    conditions = [days.within("at", search.since, search.until), *map(_mentions, search.q.split())]
    if search.about in ("cards", "installation"):
        conditions.append(Q(card__isnull=search.about == "installation"))
    if search.about == "sign-ins":
        conditions.append(_SIGN_INS)
    elif search.about != "all" and not search.type:
        conditions.append(~_SIGN_INS)
    if search.type:
        conditions.append(Q(type=search.type))
    if search.person:
        name = accounts.normal_username(search.person)
        conditions.append(Q(actor_kind=AuthorKind.PERSON, actor=name) | Q(card=None, data__username=name))
    if search.agent:
        conditions.append(_of_agent(search.agent))
    if search.card:
        conditions.append(_of_card(search.card))
    return Event.objects.alias(data_text=Cast("data", TextField())).filter(*conditions)


def _mentions(word: str) -> Q:
    found = Q(type__icontains=word) | Q(actor__icontains=word) | Q(card__tool__icontains=word)
    # SQLite stores JSON with all beyond ASCII escaped, and PostgreSQL does not.
    for spelt in {json.dumps(word)[1:-1], json.dumps(word, ensure_ascii=False)[1:-1]}:
        found |= Q(data_text__icontains=spelt)
    said = Decision.objects.filter(card=OuterRef("card"), seq=OuterRef("seq"), reason__icontains=word)
    return found | (Q(type="decided") & Q(Exists(said)))


def _of_agent(name: str) -> Q:
    agents = dict(Agent.objects.filter(name__iexact=name).values_list("id", "name"))
    found = Q(card__agent__in=agents)
    for each in agents.values():
        found |= Q(card=None, data__agent=each)
    return found


def _of_card(digits: str) -> Q:
    cards = Card.objects.filter(id__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))
    return Q(card__in=list(cards.values_list("id", flat=True)[:_CARDS_BY_PREFIX]))
