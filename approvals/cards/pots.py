"""Reads and adds to the sums of budgets. The cost does not depend on how many admissions a window holds."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db.models import QuerySet, Subquery

from admission.base import amounts
from admission.state import events
from admission.state.lookup import Pot, PotNeeds, PotUse
from approvals.db import rows
from approvals.db.prepared import prepared
from approvals.models import Card, Spend


@dataclass(frozen=True)
class Reading:
    use: PotUse
    last: Spend | None
    """The pot's latest row, even if it has left the window. The next row continues its total."""


def read(needs: PotNeeds) -> Reading:
    found = sorted({each.number: each for each in _ends(*needs.pot, needs.since)}.values(), key=lambda row: row.number)
    if not found or found[-1].at < needs.since:
        return Reading(PotUse(amounts.ZERO), found[-1] if found else None)
    first, last, given_back = found[0], found[-1], [each for each in found if each.given_back]

    def used_after(number: int, total: Decimal) -> Decimal:
        later = (Decimal(each.amount) for each in given_back if each.number > number)
        return amounts.difference(last.total_after, amounts.total([total, *later]))

    used, room = used_after(first.number - 1, Decimal(first.total_before)), needs.room_within
    if room is None or used <= room:
        return Reading(PotUse(used), last)

    def leaves_room(number: int) -> bool:
        return used_after(number, _numbered(*needs.pot, number)[0].total_after) <= room

    number = first.number + bisect_left(range(first.number, last.number), True, key=leaves_room)
    return Reading(PotUse(used, _numbered(*needs.pot, number)[0].at), last)


def new_rows(card: Card, spends: Iterable[events.Spend], readings: dict[Pot, Reading], now: datetime) -> list[Spend]:
    """Builds the rows of an admission from the readings that it was judged by, under the locks of its pots."""
    built = []
    for each in spends:
        last = readings[each.pot].last
        built.append(
            rows.new(
                Spend,
                card_id=card.id,
                budget=each.pot.budget,
                pot=each.pot.key,
                number=last.number + 1 if last else 1,
                amount=amounts.format_amount(each.amount),
                total_before=amounts.format_amount(last.total_after) if last else "0",
                at=max(now, last.at) if last else now,
            )
        )
    return built


@prepared
def _ends(budget: str, pot: str, since: datetime) -> QuerySet[Spend]:
    """Selects the window's first row, the pot's last row, and the rows in the window that were given back."""
    of_pot = Spend.objects.filter(budget=budget, pot=pot)
    first = of_pot.filter(at__gte=since).order_by("at", "number").values("id")[:1]
    last = of_pot.order_by("-number").values("id")[:1]
    ends = Spend.objects.filter(id__in=[Subquery(first), Subquery(last)])
    return ends.union(of_pot.filter(given_back=True, at__gte=since), all=True)


@prepared
def _numbered(budget: str, pot: str, number: int) -> QuerySet[Spend]:
    return Spend.objects.filter(budget=budget, pot=pot, number=number)
