"""Finds the events that may match a search. The page renders each one to see whether it shows the words.

Most filters have no index, since each index would slow every write.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from approvals.core import identities, search_filters
from approvals.models import Agent, AuthorKind, Card, ChainLink, Decision, Event
from approvals.models.search import folded

_CARDS_BY_PREFIX = 50
_RARE_DATA = ("would_be", "on_trial", "over_budget", "args_invalid")
_SIGN_INS = Q(type__in=("signed_in", "signed_out", "sign_in_ended", "sign_in_failed", "identity_confirmed"))

Sentences = Iterable[tuple[str, Mapping[str, Any], str]]
"""For each common kind of event: its type, the data that choose its sentence, and that sentence without names."""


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


def with_names(ids: list[int]) -> list[Event]:
    """Returns these events newest first, each with its card's `agent` and `tool`."""
    named = Event.objects.annotate(agent=F("card__agent__name"), tool=F("card__tool"))
    return list(named.filter(id__in=ids).order_by("-id"))


def positions_of(events: list[Event]) -> dict[int, int]:
    """Returns the positions of linked events. As a join, SQLite with old statistics reads the chain for each."""
    return dict(ChainLink.objects.filter(event__in=events).values_list("event", "position"))


def decisions_of(events: list[Event]) -> list[Decision]:
    decided = [each for each in events if each.type == "decided"]
    places = {(each.card_id, each.seq) for each in decided}
    near = Decision.objects.filter(card__in={each.card_id for each in decided}, seq__in={each.seq for each in decided})
    return [each for each in near if (each.card_id, each.seq) in places]


def candidates(search: Search, sentences: Sentences) -> QuerySet[Event]:
    conditions = [search_filters.within_days("at", search.since, search.until)]
    conditions += [_may_show(word, sentences) for word in search.q.split()]
    if search.about in ("cards", "installation"):
        conditions.append(Q(card__isnull=search.about == "installation"))
    if search.about == "sign-ins":
        conditions.append(_SIGN_INS)
    elif search.about != "all" and not search.type:
        conditions.append(~_SIGN_INS)
    if search.type:
        conditions.append(Q(type=search.type))
    if search.person:
        name = identities.normal_username(search.person)
        conditions.append(Q(actor_kind=AuthorKind.PERSON, actor=name) | Q(card=None, data__username=name))
    if search.agent:
        conditions.append(_of_agent(search.agent))
    if search.card:
        conditions.append(_of_card(search.card))
    return Event.objects.alias(data_text=Cast("data", TextField())).filter(*conditions)


def _may_show(word: str, sentences: Sentences) -> Q:
    """Rules out the common events that cannot show the word, which leaves few to be rendered."""
    runs = ("".join(run) for findable, run in groupby(word, _sql_can_find) if findable)
    if not (part := max(runs, key=len, default="")):
        return Q()
    common: dict[str, list[Q]] = {}
    for event_type, data, sentence in sentences:
        common.setdefault(event_type, [])
        if folded(word) in folded(sentence):
            common[event_type].append(Q(type=event_type, **{f"data__{key}": value for key, value in data.items()}))
    condition = reduce(or_, (each for kinds in common.values() for each in kinds), ~Q(type__in=common))
    # These choose another sentence than the common one.
    condition |= Q(type__in=("routed", "admitted")) & reduce(or_, (Q(data_text__contains=each) for each in _RARE_DATA))
    condition |= Q(type__icontains=part) | Q(actor__icontains=part) | Q(card__tool__icontains=part)
    if agents := list(Agent.objects.filter(name__icontains=part).values_list("id", flat=True)):
        condition |= Q(card__agent__in=agents)
    if re.fullmatch("[0-9a-fA-F]{8}", word):
        condition |= _of_card(word.lower())
    # SQLite stores JSON with all beyond ASCII escaped, and PostgreSQL does not.
    for spelling in {part, json.dumps(part)[1:-1]}:
        condition |= Q(data_text__icontains=spelling)
    has_more_words = Q(reason__icontains=part) | ~(Q(details={}) | Q(details={"acknowledged": True}))
    decisions = Decision.objects.filter(has_more_words, card=OuterRef("card"), seq=OuterRef("seq"))
    return condition | (Q(type="decided") & (Q(data__has_key="together") | Q(Exists(decisions))))


def _sql_can_find(character: str) -> bool:
    """SQLite ignores the case of only the letters A to Z, and JSON escapes a quote and a backslash."""
    return character not in '"\\' and (character.isascii() or character.lower() == character.upper())


def _of_agent(name: str) -> Q:
    agents = [agent for agent in Agent.objects.all() if name.casefold() in map(str.casefold, agent.names)]
    condition = Q(card__agent__in=agents)
    for each in {each for agent in agents for each in agent.names}:
        condition |= Q(card=None, data__agent=each)
    return condition


def _of_card(digits: str) -> Q:
    cards = Card.objects.filter(id__range=search_filters.card_id_range(digits))
    return Q(card__in=list(cards.values_list("id", flat=True)[:_CARDS_BY_PREFIX]))
