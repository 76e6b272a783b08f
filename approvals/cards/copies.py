"""Finds other cards that contain the same values as one card, so that erasing a secret does not miss its copies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from heapq import nlargest
from itertools import compress, islice
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import BooleanField, ExpressionWrapper, Q

from admission.base.reasons import clipped
from approvals.db.backward_scan import BackwardScan
from approvals.display.values import masks
from approvals.models import Card, SearchText
from approvals.models.search import folded

CARDS_FOR_A_VALUE = 10
_LONGEST_PART = 200
MOST_VALUES = 20
_SHORTEST = 4
"""The length of a PIN. Anything shorter is on nearly every card."""


@dataclass(frozen=True)
class Copies:
    by_name: dict[str, list[UUID]]
    """The latest other cards that contain each value. A list longer than `CARDS_FOR_A_VALUE` means there are more."""
    is_complete: bool
    """False if the time ran out before the oldest cards were read."""


def find(values: dict[str, str], card: Card) -> Copies:
    """Searches the cards of every agent and tool. `values` maps each value to the name under which it is reported."""
    cards: dict[str, dict[UUID, None]] = defaultdict(dict)
    wanted = {value: Q(text__contains=folded(value[:_LONGEST_PART])) for value in values}
    if not wanted:
        return Copies({}, is_complete=True)
    others = SearchText.objects.filter(erasable=True).exclude(card=card)
    scan = BackwardScan(others.filter(reduce(or_, wanted.values())), at_once=100)
    for ids in scan:
        tests = [ExpressionWrapper(each, BooleanField()) for each in wanted.values()]
        for card_id, *contains in others.filter(id__in=ids).order_by("-id").values_list("card", *tests):
            for value in compress(wanted, contains):
                cards[values[value]][card_id] = None
        # A common value would use up the time, so the search goes on without it.
        wanted = {value: test for value, test in wanted.items() if len(cards[values[value]]) <= CARDS_FOR_A_VALUE}
        if not wanted:
            break
        scan.matching = others.filter(reduce(or_, wanted.values()))
    by_name = {name: list(cards[name])[: CARDS_FOR_A_VALUE + 1] for name in values.values() if cards[name]}
    return Copies(by_name, is_complete=not (wanted and scan.next_before))


def search_terms(documents: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Picks the values to look for, each with its field's name: what looks secret, then the longest arguments."""
    secrets: dict[str, str] = {}
    arguments: dict[str, str] = {}
    for document in documents:
        for name, value in _leaves(document, ""):
            if len(secrets) < MOST_VALUES:
                for start, end in masks.find(value, name):
                    secrets.setdefault(value[start:end], name)
            if name.startswith("action.args.") and len(value.strip()) >= _SHORTEST:
                arguments.setdefault(value.strip(), name)
    longest = {value: arguments[value] for value in nlargest(MOST_VALUES, arguments, key=len)}
    chosen = islice((secrets | longest).items(), MOST_VALUES)
    return {value: clipped(name.removeprefix("action.args.")) for value, name in chosen}


def _leaves(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif not (value is None or isinstance(value, bool)):
        yield name, str(value)
