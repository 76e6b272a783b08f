"""Finds other cards that contain the same values as one card, so that erasing a secret does not miss its copies."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from itertools import compress
from operator import or_
from uuid import UUID

from django.db.models import BooleanField, ExpressionWrapper, Q

from approvals.db.backward_scan import BackwardScan
from approvals.models import Card, SearchText
from approvals.models.search import folded

CARDS_FOR_A_VALUE = 10
_LONGEST_PART = 200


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
