"""Routes a card afresh when its facts have changed.

Invariant: new facts take away only what the old ones brought. What an earlier matrix, a hold or a full budget has
required lasts for the revision, as on any other card.
"""

from dataclasses import dataclass

from admission.base.reasons import Reason
from admission.policy import conditions
from admission.policy.assessment import LOOKUP_FAILED
from admission.policy.requirements import Requirements
from admission.routing import budgets, holds, lookups
from admission.state.case import Case

_NO_HOLDS = ("condition_error", budgets.OVER_BUDGET)
# A card has these for as long as its facts say so, or are missing.
_HOLDS_OF_FACTS = (LOOKUP_FAILED, "effect_needs_person")


@dataclass(frozen=True)
class Lasting:
    requirements: Requirements
    has_own_terms: bool
    """Its deadlines are shorter than the present matrix would set by the old facts."""


def what_lasts(case: Case) -> Lasting:
    """Returns what the card requires beyond what the present matrix makes of its present facts."""
    required, assessed = case.state.requirements, case.assess_with(case.looked_up)
    if lookups.is_unanswered(case.state):
        by_facts = lookups.before_nobody(assessed.unheld)
    else:
        is_held = any(each.code in _HOLDS_OF_FACTS for each in holds.holds(case))
        by_facts = assessed.held if is_held else assessed.unheld
    reading_facts = _budgets_that_read_facts(case)
    for budget in (each.budget for each in assessed.charges if each.budget.name in reading_facts):
        if budget.name in required.budgets:
            by_facts = budgets.asking_reviewers_of(budget, by_facts, case)

    def lasts(remark: Reason) -> bool:
        is_of_facts = remark.code in (*_HOLDS_OF_FACTS, "condition_error") or remark.budget in reading_facts
        return not is_of_facts

    left = {
        "approvals": tuple(each for each in required.approvals if each not in by_facts.approvals),
        "missing": tuple(each for each in required.missing if each not in by_facts.missing),
        "remarks": tuple(filter(lasts, required.remarks)),
    }
    return Lasting(required.model_copy(update=left), has_own_terms=required.terms != by_facts.terms)


def start(case: Case, lasting: Lasting) -> None:
    """Voids the votes, and gives the card what its new facts require besides what lasts."""
    state, assessed, earlier = case.state, case.assess_afresh(), lasting.requirements
    required = assessed.held if any(each.code not in _NO_HOLDS for each in earlier.remarks) else assessed.unheld
    if not lasting.has_own_terms:
        earlier = earlier.model_copy(update={"terms": required.terms})
    state.requirements, state.lost_to_policy, case.assessed = required.combined_with(earlier), False, None
    state.void_votes()


def _budgets_that_read_facts(case: Case) -> set[str]:
    counting = (each.budget for each in case.assessment.charges)
    return {
        budget.name
        for budget in counting
        if any(conditions.reads(each, "facts") for each in (budget.sum, budget.by, budget.when) if each)
    }
