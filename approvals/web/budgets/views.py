"""The page of each budget's fullest pots, and the page of one pot's cards."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from admission.policy import charges
from admission.policy.matrix import Budget, Matrix
from admission.state.lookup import Pot
from approvals.cards import spending
from approvals.core import policy
from approvals.display.values.text import prose
from approvals.display.wording import pots, rules
from approvals.web.access import read_only_page
from approvals.web.accounts import signed_in
from approvals.web.budgets import uses, warnings
from approvals.web.forms import whole_number

_BUDGETS_ON_A_PAGE = 10
_POTS_AMONG_OTHERS = 5
_POTS_ALONE = 50
_CARDS_ON_A_PAGE = 50
_LOOK_BACK_FOR_A_LABEL = 200
_POT_KEY = re.compile(rf"[0-9a-f]{{1,64}}|{charges.UNREADABLE_POT}|{charges.WHOLE_BUDGET}")


@dataclass(frozen=True)
class PotRow:
    key: str
    meter: pots.Meter
    label: SafeString
    named_by: str = ""
    """The id of the card from which the label comes, so that an open page drops it when that card is erased."""


@dataclass(frozen=True)
class BudgetSection:
    budget: Budget
    limit: str
    since: datetime
    pots: list[PotRow]
    has_more: bool = False


@read_only_page(Right.READ_ALL)
def page(request: HttpRequest) -> HttpResponse:
    matrix, now = policy.in_force().matrix, timezone.now()
    is_alone = "budget" in request.GET
    listed = [_asked_for(request, matrix)] if is_alone else list(matrix.budgets)
    shown = Paginator(listed, _BUDGETS_ON_A_PAGE).get_page(whole_number(request.GET, "page") or 1)
    sections = [_section(each, now, _POTS_ALONE if is_alone else _POTS_AMONG_OTHERS) for each in shown]
    if not is_alone:
        warnings.mark_seen(request)
    return render(request, "budgets/budgets.html", {"sections": sections, "page": shown, "is_alone": is_alone})


@read_only_page(Right.READ_ALL)
def pot_page(request: HttpRequest) -> HttpResponse:
    matrix, key = policy.in_force().matrix, request.GET.get("pot", "")
    budget = _asked_for(request, matrix)
    if not _POT_KEY.fullmatch(key):
        raise Http404
    pot, since = Pot(budget.name, key), budget.window_start(timezone.now())
    section = BudgetSection(budget, rules.limit(budget), since, [_pot_row(budget, pot, spending.used(pot, since))])
    found = spending.uses(pot, since, _CARDS_ON_A_PAGE, whole_number(request.GET, "before"))
    context = {"section": section, "uses": uses.shown_to(signed_in(request), found, budget, matrix)}
    return render(request, "budgets/pot.html", context | {"older": found.rows[-1].number if found.older else None})


def _asked_for(request: HttpRequest, matrix: Matrix) -> Budget:
    for budget in matrix.budgets:
        if budget.name == request.GET.get("budget", "").strip():
            return budget
    raise Http404


def _section(budget: Budget, now: datetime, most: int) -> BudgetSection:
    found = spending.fullest(budget, now, most + 1)
    rows = [_pot_row(budget, pot, used) for pot, used in found[:most]]
    return BudgetSection(budget, rules.limit(budget), budget.window_start(now), rows, len(found) > most)


def _pot_row(budget: Budget, pot: Pot, used: Decimal) -> PotRow:
    meter = pots.Meter(used, budget.max)
    if pot.key == charges.WHOLE_BUDGET:
        return PotRow(pot.key, meter, prose(_("All cards that it counts")))
    if pot.key == charges.UNREADABLE_POT:
        return PotRow(pot.key, meter, prose(pots.unreadable()))
    if named := spending.naming(pot, _LOOK_BACK_FOR_A_LABEL):
        card, charge = named
        return PotRow(pot.key, meter, pots.label(charge), card.id.hex)
    return PotRow(pot.key, meter, prose(_("No recent card names this pot. Its cards may have been erased.")))
