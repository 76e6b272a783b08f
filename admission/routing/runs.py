"""How the cards of a run stand to each other: which repeat another, and what they would spend together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from admission.base import amounts
from admission.card.lifecycle import UNGRANTED, Status
from admission.policy.matrix import Budget
from admission.routing.budgets import Balance
from admission.state.lookup import Pot


@dataclass(frozen=True)
class Twin:
    """A card of the same agent for the same action, which is open or was admitted within the last day."""

    id: str
    status: Status
    created_at: datetime


@dataclass(frozen=True)
class Comparison:
    """How a card stands among the others of its run."""

    is_whole: bool
    """Whether the run's table shows all of its action, its scope and its facts."""
    is_repeat: bool


def is_repeat(card: Twin, twins: Iterable[Twin]) -> bool:
    """Of equal cards that wait, only the oldest is no repeat. Once one may run or has run, all the others are."""
    return any(
        each.status not in UNGRANTED or (each.created_at, each.id) < (card.created_at, card.id)
        for each in twins
        if each.id != card.id
    )


class JointOverrun(NamedTuple):
    budget: Budget
    total: Decimal


def joint_overruns(balances: Iterable[Balance]) -> Iterator[JointOverrun]:
    """Finds the pots that these cards would go beyond if all ran. It only warns: each preflight checks its budgets."""
    by_pot: dict[Pot, list[Balance]] = defaultdict(list)
    for each in balances:
        by_pot[each.pot].append(each)
    for first, *others in by_pot.values():
        if (total := amounts.total([first.after, *(each.charge.spent for each in others)])) > first.budget.max:
            yield JointOverrun(first.budget, total)
