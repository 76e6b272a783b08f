"""Which budgets of a new matrix start from zero, so that whoever publishes it knows."""

from collections.abc import Callable, Iterator

from admission.base.reasons import Reason, gettext_noop as _, reason, with_fields
from admission.policy.matrix import Matrix


def fresh_starts(in_force: Matrix, new: Matrix, has_sums: Callable[[str], bool]) -> Iterator[Reason]:
    """Says what each new or regrouped budget starts from. `has_sums` tells if anything was spent under a name."""
    earlier = {each.name: each for each in in_force.budgets}
    for budget in new.budgets:
        if budget.name not in earlier and has_sums(budget.name):
            text = _("Budget %(budget)s continues the sums of an earlier budget of that name.")
        elif budget.name not in earlier:
            text = _("Budget %(budget)s is new or renamed, so it starts from zero. Earlier admissions do not count.")
        elif budget.by != earlier[budget.name].by:
            text = _("Budget %(budget)s picks its pots in another way, so each pot with a new value starts from zero.")
        else:
            continue
        yield with_fields(reason("budget_starts", text, budget=budget.name), budget=budget.name)
