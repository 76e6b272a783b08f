"""States the most that a rule with `within` lets happen unasked. Show its texts through `prose`."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from admission.admin import budgeted_rules
from admission.admin.budgeted_rules import BudgetedRule
from admission.policy.matrix import Defaults, Matrix, Rule
from approvals.display.wording import rules


@dataclass(frozen=True)
class Statement:
    most: str
    rule: str
    """The rule that allows it, with its name."""


def to_confirm(in_force: Matrix, new: Matrix) -> list[Statement]:
    return [statement(each, new.defaults) for each in budgeted_rules.to_confirm(in_force, new)]


def described(shown: Iterable[Rule], matrix: Matrix) -> list[tuple[Rule, str, str]]:
    """Gives each rule its sentence, and the most that it allows if it is a budgeted rule."""
    unasked = {each.rule.name: each for each in budgeted_rules.of(matrix)}
    return [
        (rule, rules.rule(rule, matrix.defaults), most(unasked[rule.name]) if rule.name in unasked else "")
        for rule in shown
    ]


def statement(budgeted: BudgetedRule, defaults: Defaults) -> Statement:
    parts = {"name": budgeted.rule.name, "sentence": rules.rule(budgeted.rule, defaults)}
    return Statement(most(budgeted), _("Rule %(name)s: %(sentence)s") % parts)


def most(budgeted: BudgetedRule) -> str:
    tools = rules.either(budgeted.rule.tools) if budgeted.rule.tools else _("any tool")
    limits = _(", and for up to ").join(map(rules.limit, budgeted.totals))
    text = _("Without asking anyone, agents can run %(tools)s for up to %(limits)s.")
    return text % {"tools": tools, "limits": limits}
