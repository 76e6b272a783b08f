"""What past cards would have used up of a matrix's limits and budgets. Each class is fed in the order of time.

The recorded figures cannot serve, because they were taken under the matrix of their time.
"""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from admission.base import amounts
from admission.card.facts import HISTORY_PERIOD
from admission.card.lifecycle import Status
from admission.policy.charges import Charge
from admission.policy.matrix import Budget, Limit
from admission.state.case import Case
from admission.state.lookup import Pot


class LimitUsage:
    """Counts each agent's automatic admissions under the rules that have a `limit`."""

    def __init__(self) -> None:
        self._admitted: dict[tuple[str, str], deque[datetime]] = {}

    def count(self, agent: str, rule: str, limit: Limit, now: datetime) -> int:
        times = self._admitted.get((agent, rule), deque())
        while times and times[0] <= now - limit.per:
            times.popleft()
        return len(times)

    def admit(self, case: Case) -> None:
        if case.state.status is Status.AUTO_CANDIDATE:
            for rule, limit in case.assessment.limits.items():
                self._admitted.setdefault((case.agent.name, rule), deque(maxlen=limit.count)).append(case.now)


@dataclass(slots=True)
class PastSpend:
    pot: Pot
    at: datetime
    amount: Decimal
    """It becomes zero once it is given back, or has left the window."""


class BudgetUsage:
    """Sums each pot of each budget. It keeps only the spends that lie in their budget's window."""

    def __init__(self) -> None:
        self._spends: defaultdict[str, deque[PastSpend]] = defaultdict(deque)
        self._sums: dict[Pot, Decimal] = {}

    def spent(self, charges: Iterable[Charge], now: datetime) -> dict[str, Decimal]:
        """Returns what is used of each charge's pot, by the name of its budget."""
        used = {}
        for each in charges:
            self._slide(each.budget, now)
            used[each.budget.name] = self._sums.get(_pot(each), amounts.ZERO)
        return used

    def spend(self, charges: Iterable[Charge], now: datetime) -> list[PastSpend]:
        spends = [PastSpend(_pot(each), now, each.spent) for each in charges if each.spent]
        for each in spends:
            self._spends[each.pot.budget].append(each)
            self._sums[each.pot] = amounts.total([self._sums.get(each.pot, amounts.ZERO), each.amount])
        return spends

    def give_back(self, spends: Iterable[PastSpend]) -> None:
        for each in spends:
            if left := amounts.difference(self._sums.pop(each.pot, amounts.ZERO), each.amount):
                self._sums[each.pot] = left
            each.amount = amounts.ZERO

    def _slide(self, budget: Budget, now: datetime) -> None:
        spends, start = self._spends[budget.name], budget.window_start(now)
        while spends and spends[0].at < start:
            self.give_back([spends.popleft()])


def _pot(charge: Charge) -> Pot:
    return Pot(charge.budget.name, charge.pot_key(b""))


class RecentAdmissions:
    """Finds the card on which an action was admitted within `HISTORY_PERIOD`."""

    def __init__(self) -> None:
        self._latest: OrderedDict[str, tuple[datetime, str]] = OrderedDict()

    def card_of(self, action: str, now: datetime) -> str | None:
        self._forget(now)
        return self._latest[action][1] if action in self._latest else None

    def admit(self, action: str, card_id: str, now: datetime) -> None:
        self._forget(now)
        self._latest[action] = now, card_id
        self._latest.move_to_end(action)

    def _forget(self, now: datetime) -> None:
        while self._latest and next(iter(self._latest.values()))[0] <= now - HISTORY_PERIOD:
            self._latest.popitem(last=False)
