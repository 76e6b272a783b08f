"""The figures behind the charts. Each counts the cards that were submitted in the period."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate

from django.db.models import Case, Count, F, IntegerField, When

from approvals.insights.period import Period
from approvals.models.summaries import Expiry, Way


@dataclass
class Day:
    date: date
    ways: Counter[str] = field(default_factory=Counter)
    expiries: Counter[str] = field(default_factory=Counter)


@dataclass
class Workload:
    """The cards that were put before some people, by what became of them. Each is counted once."""

    waits: Counter[int] = field(default_factory=Counter)
    """The decided cards, by the seconds that they waited. Above a minute, rounded down to a minute."""
    waiting: int = 0
    unanswered: int = 0
    other: int = 0
    """Cards that were withdrawn, blocked or returned to the agent before anyone decided."""

    @property
    def decided(self) -> int:
        return self.waits.total()

    @property
    def cards(self) -> int:
        return self.decided + self.waiting + self.unanswered + self.other

    @property
    def median(self) -> timedelta | None:
        return self._percentile(50)

    @property
    def nine_in_ten(self) -> timedelta | None:
        return self._percentile(90)

    def add(self, wait: int | None, waiting: bool, expiry: str, count: int) -> None:
        if wait is not None:
            self.waits[wait] += count
        elif waiting:
            self.waiting += count
        elif expiry == Expiry.UNANSWERED:
            self.unanswered += count
        else:
            self.other += count

    def _percentile(self, percent: int) -> timedelta | None:
        waits, enough = sorted(self.waits), percent * self.decided
        so_far = zip(waits, accumulate(self.waits[wait] for wait in waits), strict=True)
        return next((timedelta(seconds=wait) for wait, count in so_far if count * 100 >= enough), None)


def days(period: Period) -> list[Day]:
    result = [Day(each) for each in period.dates]
    rows = period.summaries().annotate(day=period.day()).values_list("day", "way", "expiry").annotate(cards=Count("*"))
    for place, way, expiry, count in rows:
        # Where clocks go back at midnight, the date can go back with them.
        day = result[min(max(place, 0), len(result) - 1)]
        day.ways[way] += count
        if expiry:
            day.expiries[expiry] += count
    return result


def workloads(period: Period) -> tuple[Workload, dict[str, Workload]]:
    """Returns the workload of everyone together, and that of each group with the busiest first."""
    rounded = Case(When(waited__lt=60, then=F("waited")), default=F("waited") / 60 * 60, output_field=IntegerField())
    asked = period.summaries().filter(way=Way.ASKED).annotate(wait=rounded)
    rows = asked.values_list("groups", "wait", "waiting", "expiry").annotate(cards=Count("*"))
    everyone, by_group = Workload(), defaultdict[str, Workload](Workload)
    concerned: dict[str, list[Workload]] = {}
    for groups, wait, waiting, expiry, count in rows:
        if groups not in concerned:
            concerned[groups] = [everyone, *(by_group[name] for name in json.loads(groups))]
        for load in concerned[groups]:
            load.add(wait, waiting, expiry, count)
    return everyone, dict(sorted(by_group.items(), key=lambda item: (-item[1].cards, item[0])))
