"""What a card would spend of each budget that counts it, and from which pot."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from hashlib import sha256

from admission.base import amounts
from admission.base.spelling import one_spelling
from admission.card import hashes
from admission.card.document import Card
from admission.policy import rules
from admission.policy.catalogue import Profile
from admission.policy.conditions import Answers, Failure
from admission.policy.matrix import Budget, Matrix

WHOLE_BUDGET = ""
UNREADABLE_POT = "unreadable"
"""The key under which admissions are stored whose `by` could not be read."""


@dataclass(frozen=True)
class Charge:
    budget: Budget
    amount: Decimal | Failure
    pot: str | Failure | None
    """The value of `by`, as the card spells it. It is None for a budget that has no `by`."""
    failed_condition: Failure | None = None
    """Why its `when` failed. The budget counts the card all the same."""

    @property
    def unreadable(self) -> Failure | None:
        return next((each for each in (self.amount, self.pot) if isinstance(each, Failure)), None)

    @property
    def spent(self) -> Decimal:
        """What an admission adds to the sum. An amount that cannot be read adds nothing, and takes nothing away."""
        return amounts.ZERO if isinstance(self.amount, Failure) else self.amount

    def pot_key(self, hash_key: bytes) -> str:
        """Names the pot in storage. It is a keyed hash, so that a sum can outlive the erasure of its cards."""
        if self.pot is None:
            return WHOLE_BUDGET
        if isinstance(self.pot, Failure):
            return UNREADABLE_POT
        return hashes.keyed(hash_key, self._pot_hash)

    @cached_property
    def _pot_hash(self) -> str:
        return sha256(f"pot {one_spelling(str(self.pot))}".encode()).hexdigest()


def of(card: Card, agent: str, matrix: Matrix, profile: Profile, call: Answers) -> Iterator[Charge]:
    """Invariant: a budget matches as an `approval` rule does, so neither a claim nor a failure gets a card past it."""
    if card.action is None:
        return
    for budget in matrix.budgets_for(card.action.tool):
        if (match := rules.match_filters(budget, card, agent, profile, call)).applies:
            yield Charge(budget, _amount(budget, profile, call), _pot(budget, profile, call), match.failure)


def _amount(budget: Budget, profile: Profile, call: Answers) -> Decimal | Failure:
    """A target that only the agent claims can raise the amount, and cannot lower it."""
    if budget.sum is None:
        return Decimal(1)
    largest, known = amounts.ZERO, _known_targets(profile)
    for targets in [known] if isinstance(known, Failure) or known == profile.targets else [known, profile.targets]:
        if isinstance(amount := call.amount(budget.sum, targets), Failure):
            return amount
        largest = max(largest, amount)
    return largest


def _pot(budget: Budget, profile: Profile, call: Answers) -> str | Failure | None:
    return call.label(budget.by, _known_targets(profile)) if budget.by else None


def _known_targets(profile: Profile) -> tuple[str, ...] | Failure:
    """The targets that the catalogue names. Only where it names none are the agent's taken."""
    if profile.targets_failure is not None:
        return profile.targets_failure
    return profile.catalogue_targets or profile.targets
