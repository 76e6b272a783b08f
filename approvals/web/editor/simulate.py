"""The pages that simulate a card against the draft, and save it among the matrix's tests."""

import uuid
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from admission.accounts.roles import Right
from admission.analysis import simulate, validation
from admission.base import jsontext
from admission.base.amounts import format_amount
from admission.base.errors import Refusal
from admission.base.times import format_moment
from admission.card.document import Card
from admission.card.lifecycle import Status
from admission.policy.matrix import SIMULATED_AGENT, Matrix
from approvals.cards import queries
from approvals.display.wording import budgeted_rules, labels, pots, rules
from approvals.matrices import usage
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import patching, trees
from approvals.web.editor import common, fact_fields
from approvals.web.editor.common import READ, WRITE, page, query_param, with_draft
from approvals.web.editor.example_cards import for_rule
from approvals.web.editor.simulation_form import SimulationForm, kept_by

_MISSES_SHOWN = 100


@page(Right.ADMINISTER, READ + WRITE)
@with_draft
def try_page(request: HttpRequest, draft: Candidate, matrix: Matrix) -> HttpResponse:
    rule = next((each for each in matrix.rules if each.name == query_param(request, "rule")), None)
    data = request.POST if request.method == "POST" else for_rule(rule, matrix) if rule else _past_card(request, matrix)
    form = SimulationForm(data, matrix)
    past = usage.latest_cards(query_param(request, "q"))
    context: dict[str, Any] = {"draft": draft, "form": form, "past": past}
    if rule:
        context["sentence"] = rules.rule(rule, matrix.defaults)
    if form.is_valid():
        agent = form.cleaned_data["agent"] or SIMULATED_AGENT
        at = form.cleaned_data["at"] or timezone.now().replace(second=0, microsecond=0)
        result = simulate.explained(matrix, form.tried, agent, at, form.spent, form.facts)
        if "keep" in request.POST and _save_as_test(request, draft, matrix, form, result):
            return redirect("matrix_tests")
        # Those for other tools say the least.
        missed = sorted((each for each in result.matches if not each.applies), key=lambda each: each.missed == "tools")
        context |= {
            "simulation": result,
            "status": labels.status(result.status),
            "matched": budgeted_rules.described((each.rule for each in result.matches if each.applies), matrix),
            "missed": missed[:_MISSES_SHOWN],
            "more_missed": len(missed[_MISSES_SHOWN:]),
            "balances": [(each, pots.balance(each), pots.label(each.charge)) for each in result.balances],
            "kept_at": format_moment(result.at) if _keeps_time(form, result) else "",
            "tried": jsontext.dumps(_brief(form.tried)),
        }
    return render(request, "matrix/try.html", context, status=400 if form.errors else 200)


@page(Right.ADMINISTER, READ + WRITE)
@with_draft
def tests_page(request: HttpRequest, draft: Candidate, matrix: Matrix) -> HttpResponse:
    if request.method == "POST":
        place = request.POST.get("delete", "")
        if request.POST.get("seen") != draft.digest or place not in map(str, range(len(matrix.tests))):
            messages.warning(request, _("The draft changed after you opened this page. Nothing was saved."))
            return redirect("matrix_tests")
        tree = patching.load(draft.source)
        del tree["tests"][int(place)]
        try:
            common.save(request, draft, tree)
        except Refusal as refusal:
            messages.warning(request, common.error_text(refusal))
        return redirect("matrix_tests")
    return render(request, "matrix/tests.html", {"draft": draft, "results": results(matrix), "editable": True})


def results(matrix: Matrix) -> list[dict[str, Any]]:
    return [
        {
            "sample": sample,
            "arguments": jsontext.dumps(sample.card.subject.args),
            "spent": [(name, format_amount(amount)) for name, amount in (sample.spent or {}).items()],
            "facts": jsontext.dumps(sample.facts) if sample.facts else "",
            "simulation": result,
            "passes": result.passes(sample),
            "wanted": _route(sample.status.value, sample.asks),
            "got": _route(result.status, result.asks),
        }
        for sample, result in validation.test_results(matrix)
    ]


def _route(status: str, asks: dict[str, int] | None) -> str:
    people = ", ".join(f"{group}: {count}" for group, count in (asks or {}).items())
    words = labels.status(status).text
    return f"{words} ({people})" if people and status == Status.REQUIRES_APPROVAL else words


def _save_as_test(
    request: HttpRequest, draft: Candidate, matrix: Matrix, form: SimulationForm, result: simulate.SimulationResult
) -> bool:
    if request.POST["keep"] != result.status:
        message = _("The draft changed, and this card now takes another route. Look again before you keep it.")
        form.add_error(None, message)
        return False
    card, agent = form.tried, form.cleaned_data["agent"]
    facts = result.facts
    at = result.at if _keeps_time(form, result) else None
    setting = agent or SIMULATED_AGENT, at, form.spent
    alike = (each for each in matrix.tests if (each.agent, each.at, each.spent or {}) == setting)
    if any(each.card.same_as(card) and trees.same(each.facts or {}, facts) for each in alike):
        messages.warning(request, _("This card is already among the tests."))
        return True
    stem, taken = (card.title or card.subject.tool)[:100].strip(), {each.name for each in matrix.tests}
    name = next(name for name in (stem, *(f"{stem} {n}" for n in range(2, len(taken) + 3))) if name not in taken)
    asks = result.asks if result.status is Status.REQUIRES_APPROVAL else None
    values: dict[str, Any] = {"name": name, "status": result.status.value, "asks": asks, "agent": agent}
    values |= {"at": at and format_moment(at), "spent": form.spent, "facts": facts, "card": _brief(card)}
    sample = {key: value for key, value in values.items() if value}
    tree = patching.load(draft.source)
    tree["tests"] = [*trees.as_list(tree.get("tests")), sample]
    try:
        common.save(request, draft, tree)
    except Refusal as refusal:
        form.add_error(None, common.error_text(refusal))
        return False
    messages.success(request, _("Kept as a test. Every publish will run it."))
    return True


def _keeps_time(form: SimulationForm, result: simulate.SimulationResult) -> bool:
    """A test without a time must hold at every hour, which is the better test where the hour makes no difference."""
    return bool(form.cleaned_data["at"] or result.changes_at)


def _brief(card: Card) -> Any:
    return jsontext.loads_stored(jsontext.dumps(card.model_dump(exclude_defaults=True)))


def _past_card(request: HttpRequest, matrix: Matrix) -> dict[str, str] | None:
    try:
        card = queries.with_content().filter(id=uuid.UUID(query_param(request, "card")), is_erased=False).first()
    except ValueError:
        return None
    if card is None:
        return None
    facts = {name: card.facts[name] for name, each in card.state.lookups.items() if each.read_at}
    typed = fact_fields.as_typed(kept_by(matrix, card.body.subject.tool), facts)
    return {"card": jsontext.dumps(_brief(card.body), indent=2), "agent": card.agent.name} | typed
