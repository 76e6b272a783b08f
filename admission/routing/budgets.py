"""Whether a card stays within its budgets, and what it needs if it does not.

Invariant: an admission goes beyond a budget only with votes of that budget's reviewers, who were shown that it does.
"""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from admission.base import amounts
from admission.base.amounts import format_amount
from admission.base.reasons import Reason, gettext_noop as _, reason, with_fields
from admission.base.times import format_moment
from admission.card.lifecycle import Actor
from admission.policy import conditions
from admission.policy.arguments.validation import ARGS_INVALID
from admission.policy.charges import Charge
from admission.policy.matrix import Budget, Over
from admission.policy.requirements import RequiredApproval, Requirements
from admission.policy.windows import Period
from admission.routing import lookups
from admission.state.case import Case
from admission.state.events import EventType, Spend
from admission.state.lookup import Pot, PotNeeds, PotUse

OVER_BUDGET = "over_budget"
WARNING_SHARE = Decimal("0.8")


@dataclass(frozen=True)
class Balance:
    """How one of a card's budgets stands, before and after the card."""

    charge: Charge
    pot: Pot
    use: PotUse

    @property
    def budget(self) -> Budget:
        return self.charge.budget

    @property
    def after(self) -> Decimal:
        return amounts.total([self.use.used, self.charge.spent])

    @property
    def is_over(self) -> bool:
        return self.charge.unreadable is not None or self.after > self.budget.max


def needs(case: Case) -> tuple[PotNeeds, ...]:
    """Asks for the sum of each of the card's pots. On trial, also for what cards on trial would have spent."""
    wanted = []
    for charge in case.assessment.charges:
        budget, pot = charge.budget, pot_of(case, charge)
        can_wait = budget.over is Over.BLOCK and not isinstance(budget.per, Period) and charge.spent <= budget.max
        room = amounts.difference(budget.max, charge.spent) if can_wait else None
        wanted.append(PotNeeds(pot, budget.window_start(case.now), room))
        if case.state.on_trial:
            wanted.append(PotNeeds(pot.for_trials, budget.window_start(case.now)))
    return tuple(wanted)


def pot_of(case: Case, charge: Charge) -> Pot:
    return Pot(charge.budget.name, charge.pot_key(case.hash_key))


def balances(case: Case) -> list[Balance]:
    """Returns how the budgets of an open card stand, by the facts that it was routed with."""
    found = []
    for charge in case.assessment.charges:
        use = case.context.pots[pot := pot_of(case, charge)]
        if case.state.on_trial:
            use = PotUse(amounts.total([use.used, case.context.pots[pot.for_trials].used]))
        found.append(Balance(charge, pot, use))
    return found


def meaningful_balances(case: Case) -> list[Balance]:
    """Returns none for a card whose arguments are invalid. Its agent should hear only what it must correct."""
    is_invalid = any(each.code == ARGS_INVALID for each in case.assessment.unheld.blocks)
    return [] if is_invalid else balances(case)


def overruns(case: Case) -> list[Balance]:
    return [each for each in meaningful_balances(case) if each.is_over]


def with_overruns(case: Case, requirements: Requirements) -> Requirements:
    """Adds a block, or the budget's reviewers, for each budget that the card would go beyond."""
    for balance in overruns(case):
        if _waits_for_facts(case, balance):
            continue
        budget, why = balance.budget, _why_over(balance, case.now)
        blocks, remarks = _without(requirements.blocks, budget), _without(requirements.remarks, budget)
        if budget.over is Over.BLOCK:
            requirements = requirements.model_copy(update={"blocks": (*blocks, why), "remarks": remarks})
        else:
            asking = asking_reviewers_of(budget, requirements, case)
            requirements = asking.model_copy(update={"remarks": (*remarks, why)})
    return requirements


def asking_reviewers_of(budget: Budget, requirements: Requirements, case: Case) -> Requirements:
    settings = budget.settings(case.matrix.defaults)
    return requirements.also_asking(RequiredApproval.of(budget.name, budget.note, settings, is_budget=True), settings)


def blocks_without_facts(case: Case) -> list[Reason]:
    """Returns the blocks of budgets that lack facts. They end when the source answers."""
    if lookups.is_unanswered(case.state):
        return []
    return [_why_over(each, case.now) for each in overruns(case) if _waits_for_facts(case, each)]


def _waits_for_facts(case: Case, balance: Balance) -> bool:
    failures = (balance.charge.unreadable, balance.charge.failed_condition)
    lacks_facts = any(each is not None and each.lookup in case.state.lookups for each in failures)
    return lacks_facts and balance.budget.over is Over.BLOCK


def _without(reasons: tuple[Reason, ...], budget: Budget) -> tuple[Reason, ...]:
    """Drops the budget's earlier reason, whose figures are out of date."""
    return tuple(each for each in reasons if (each.code, each.budget) != (OVER_BUDGET, budget.name))


def _why_over(balance: Balance, now: datetime) -> Reason:
    budget = balance.budget
    figures = {"used": balance.use.used, "max": budget.max, "total": balance.after}
    params = {name: format_amount(amount) for name, amount in figures.items()}
    text, room_at = _("This goes beyond budget %(budget)s: %(used)s of %(max)s used; this makes %(total)s."), None
    if (failure := balance.charge.unreadable) is not None:
        text = _("This counts as beyond budget %(budget)s, which cannot read the call: %(cause)s.")
        params = {"cause": failure.cause}
    elif budget.over is Over.BLOCK and balance.charge.spent > budget.max:
        text = _("This alone is more than the %(max)s that budget %(budget)s allows, so there will never be room.")
    elif budget.over is Over.BLOCK and (room_at := _room_at(balance, now)):
        text = _(
            "This goes beyond budget %(budget)s: %(used)s of %(max)s used; this makes %(total)s. "
            "There will be room at %(until)s."
        )
        params["until"] = format_moment(room_at)
    if failure is None and budget.sum and conditions.reads(budget.sum, "facts"):
        # Agents read this, and its figures would give the facts away.
        text, params, room_at = _("This goes beyond budget %(budget)s."), {}, None
    return with_fields(reason(OVER_BUDGET, text, budget=budget.name, **params), budget=budget.name, until=room_at)


def _room_at(balance: Balance, now: datetime) -> datetime | None:
    """When the card would fit, if nothing more is spent."""
    budget, last_to_go = balance.budget, balance.use.last_in_the_way
    if isinstance(budget.per, Period):
        assert budget.timezone
        return budget.per.bounds(now, budget.timezone)[1]
    return last_to_go + budget.per if last_to_go else None


def spends(case: Case) -> tuple[Spend, ...]:
    """Returns what the card's admission spends. On trial, that goes into pots which no other card is judged by."""
    would_be = case.state.would_be
    if would_be and not would_be.could_run:
        return ()
    return tuple(
        Spend(each.pot.for_trials if case.state.on_trial else each.pot, each.charge.spent) for each in balances(case)
    )


def warn_if_nearly_spent(case: Case) -> None:
    """Adds an event for each pot that the card's admission takes to the share at which admins are told."""
    for each in () if case.state.on_trial else balances(case):
        if each.use.used < amounts.share(each.budget.max, WARNING_SHARE) <= each.after:
            case.add_event(EventType.BUDGET_NEARLY_SPENT, Actor.SYSTEM, budget=each.budget.name, pot=each.pot.key)
