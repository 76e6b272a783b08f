"""Says how a budget's pot stands, and what it stands for."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from admission.policy.charges import Charge
from admission.policy.conditions import Failure
from admission.routing.budgets import WARNING_SHARE, Balance
from approvals.display.values import json_html, text
from approvals.display.wording import reasons, rules
from approvals.display.wording.labels import Tone

_LONGEST_LABEL = 200
_METER_STEPS = 1000


@dataclass(frozen=True)
class Meter:
    """A sum beside its limit. The amounts are exact, and only the bar is rounded."""

    amount: Decimal
    limit: Decimal
    steps = _METER_STEPS

    @property
    def filled(self) -> int:
        if self.amount >= self.limit:
            return self.steps
        return int(Fraction(self.amount) / Fraction(self.limit) * self.steps)

    @property
    def tone(self) -> Tone:
        if self.amount > self.limit:
            return "danger"
        return "warn" if self.filled >= WARNING_SHARE * self.steps else "info"

    @property
    def words(self) -> str:
        return _("%(used)s of %(max)s used") % {"used": rules.amount(self.amount), "max": rules.amount(self.limit)}


def balance(of: Balance) -> str:
    """Says what an open card would make of a budget, in plain text."""
    if (failure := of.charge.unreadable) is not None:
        cause = reasons.condition_error(failure.cause)
        return _("The budget cannot read this call, which therefore counts as over: %s") % cause
    figures = {"used": of.use.used, "max": of.budget.max, "total": of.after}
    return _("%(used)s of %(max)s used; this makes %(total)s") % {
        name: rules.amount(amount) for name, amount in figures.items()
    }


def label(charge: Charge) -> SafeString:
    """Shows the value of `by`, which an agent wrote. It is empty for a budget that has no `by`."""
    if charge.pot is None:
        return SafeString("")
    if isinstance(charge.pot, Failure):
        return text.prose(unreadable())
    if len(charge.pot) > _LONGEST_LABEL:
        # Cutting it could cut a secret off from what marks it as one.
        return text.prose(_("A text of %d characters, which its card shows") % len(charge.pot))
    # The expression ends with the argument's name, which decides whether the value is masked.
    name = (charge.budget.by or "").rstrip("\"'])")
    return format_html('<div class="pot-label">{}</div>', json_html.value_html(charge.pot, name))


def unreadable() -> str:
    return _("Calls whose pot could not be read")
