"""Reads and adds to the sums of budgets. The cost does not depend on how many admissions a window holds.

It grows only with the amounts in the window that were given back, each of which took a person's observation.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from inspect import unwrap
from typing import NamedTuple

from django.db.models import Exists, QuerySet, Subquery

from admission.base import amounts
from admission.state import events
from admission.state.lookup import Pot, PotNeeds, PotUse
from approvals.db import rows
from approvals.db.prepared import prepared
from approvals.models import Card, Spend


class Reading(NamedTuple):
    """A pot's use, and what its next row continues: the number, total and time of the last, in the window or not."""

    use: PotUse
    last_number: int = 0
    total: Decimal = amounts.ZERO
    last_at: datetime | None = None


_UNUSED = Reading(PotUse(amounts.ZERO))
_POTS_AT_ONCE = 8
_Ends = tuple[str, str, int, str, str, datetime, str | None, bool]


def read(needs: PotNeeds) -> Reading:
    return read_all([needs])[needs.pot]


def read_all(needs: Sequence[PotNeeds]) -> dict[Pot, Reading]:
    ends: dict[tuple[str, str], _Ends] = {}
    for start in range(0, len(needs), _POTS_AT_ONCE):
        budgets, keys, starts = zip(
            *[(*each.pot, each.since) for each in needs[start : start + _POTS_AT_ONCE]], strict=True
        )
        ends |= {row[:2]: row for row in _ends(budgets, keys, starts)}
    return {each.pot: _reading(each, ends[each.pot]) if each.pot in ends else _UNUSED for each in needs}


def _reading(needs: PotNeeds, ends: _Ends) -> Reading:
    _budget, _key, last_number, amount, total_before, last_at, total_before_window, has_given_back = ends
    total = _total_after(amount, total_before)
    if total_before_window is None:
        return Reading(PotUse(amounts.ZERO), last_number, total, last_at)
    given_back = sorted(_given_back(*needs.pot, needs.since)) if has_given_back else []
    numbers, returned = [number for number, _amount in given_back], [Decimal(amount) for _number, amount in given_back]

    def used_after(number: int, total_then: Decimal) -> Decimal:
        return amounts.difference(total, amounts.total([total_then, *returned[bisect_right(numbers, number) :]]))

    used, room = used_after(0, Decimal(total_before_window)), needs.room_within
    if room is None or used <= room:
        return Reading(PotUse(used), last_number, total, last_at)

    def leaves_room(number: int) -> bool:
        [(amount, total_before, _at)] = _numbered(*needs.pot, number)
        return used_after(number, _total_after(amount, total_before)) <= room

    [first] = _first_number(*needs.pot, needs.since)
    number = first + bisect_left(range(first, last_number), True, key=leaves_room)
    [(_amount, _total_before, at)] = _numbered(*needs.pot, number)
    return Reading(PotUse(used, at), last_number, total, last_at)


def new_rows(
    card: Card, spends: Iterable[events.Spend], readings: dict[Pot, Reading], now: datetime
) -> Iterator[Spend]:
    """Builds the rows of an admission from the readings that it was judged by, under the locks of its pots."""
    for each in spends:
        reading = readings[each.pot]
        yield rows.new(
            Spend,
            card_id=card.id,
            budget=each.pot.budget,
            pot=each.pot.key,
            number=reading.last_number + 1,
            amount=amounts.format_amount(each.amount),
            total_before=amounts.format_amount(reading.total),
            at=max(now, reading.last_at or now),
        )


def _total_after(amount: str, total_before: str) -> Decimal:
    return amounts.total([Decimal(total_before), Decimal(amount)])


def _window(budget: str, pot: str, since: datetime) -> QuerySet[Spend]:
    return Spend.objects.filter(budget=budget, pot=pot, at__gte=since).order_by("at", "number")


@prepared
def _ends(budgets: tuple[str, ...], keys: tuple[str, ...], starts: tuple[datetime, ...]) -> QuerySet[Spend, _Ends]:
    first, *others = map(_ends_of_one, budgets, keys, starts)
    return first.union(*others, all=True) if others else first


def _ends_of_one(budget: str, pot: str, since: datetime) -> QuerySet[Spend, _Ends]:
    """Selects the pot's last row, the total before the window's first, and whether any in it was given back."""
    first, given_back = _window(budget, pot, since).values("total_before")[:1], unwrap(_given_back)(budget, pot, since)
    last = Spend.objects.filter(budget=budget, pot=pot).order_by("-at", "-number").values("id")[:1]
    columns = "budget", "pot", "number", "amount", "total_before", "at"
    return Spend.objects.filter(id=Subquery(last)).values_list(*columns, Subquery(first), Exists(given_back))


@prepared
def _given_back(budget: str, pot: str, since: datetime) -> QuerySet[Spend, tuple[int, str]]:
    return _window(budget, pot, since).filter(given_back=True).order_by().values_list("number", "amount")


@prepared
def _first_number(budget: str, pot: str, since: datetime) -> QuerySet[Spend, int]:
    return _window(budget, pot, since).values_list("number", flat=True)[:1]


@prepared
def _numbered(budget: str, pot: str, number: int) -> QuerySet[Spend, tuple[str, str, datetime]]:
    return Spend.objects.filter(budget=budget, pot=pot, number=number).values_list("amount", "total_before", "at")
