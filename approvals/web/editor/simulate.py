"""The pages that simulate a card against the draft, and save it among the matrix's tests."""

import uuid
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from admission.accounts.roles import Right
from admission.analysis import simulate, validation
from admission.base import jsontext, limits, patterns
from admission.base.errors import Invalid, Refusal
from admission.card.document import Card
from admission.card.lifecycle import Status
from admission.policy.matrix import SIMULATED_AGENT, Matrix, Rule
from approvals.cards import queries
from approvals.display.wording import clauses, labels, rules
from approvals.display.wording.reasons import translated
from approvals.matrices import usage
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import patching, trees
from approvals.web.editor import common
from approvals.web.editor.common import READ, WRITE, page, query_param, with_draft
from approvals.web.editor.fields import Expression, Text
from approvals.web.forms import Form

_MISSES_SHOWN = 100
_JSON_BOX = {"class": "code", "spellcheck": "false", "autocapitalize": "none", "rows": 12}


class SimulationForm(Form):
    tool = Text(label=_("Tool"))
    environment = forms.ChoiceField(label=_("Environment"), required=False)
    args = Expression(label=_("Arguments"), help_text=_('In JSON, such as {"amount": 900}.'))
    agent = Text(label=_("Agent"), max_length=limits.NAME_LENGTH, help_text=_("For rules that name agents."))
    card = Text(label=_("The card, in JSON"), widget=forms.Textarea(_JSON_BOX))

    def __init__(self, data: Any, matrix: Matrix) -> None:
        super().__init__(data)
        self.fields["environment"].choices = [(name, name) for name in matrix.environments]  # type: ignore[attr-defined]

    def clean(self) -> None:
        cleaned, field = self.cleaned_data, "card" if self.cleaned_data.get("card") else "args"
        if self.errors:
            return
        if field == "args" and not cleaned["tool"]:
            raise ValidationError({"tool": _("Name a tool, or paste a whole card.")})
        try:
            sent = jsontext.loads((cleaned[field] or "{}").encode())
            if field == "args":
                sent = {"environment": cleaned["environment"], "action": {"tool": cleaned["tool"], "args": sent}}
            self.tried = Card.parse(sent)
        except Invalid as refusal:
            raise ValidationError({field: [translated(error) for error in refusal.errors]}) from None


@page(Right.ADMINISTER, READ + WRITE)
@with_draft
def try_page(request: HttpRequest, draft: Candidate, matrix: Matrix) -> HttpResponse:
    rule = next((each for each in matrix.rules if each.name == query_param(request, "rule")), None)
    data = request.POST if request.method == "POST" else _example(rule, matrix) if rule else _past_card(request)
    form = SimulationForm(data, matrix)
    past = usage.latest_cards(query_param(request, "q"))
    context: dict[str, Any] = {"draft": draft, "form": form, "past": past}
    if rule:
        context["sentence"] = rules.rule(rule, matrix.defaults)
    if form.is_valid():
        agent = form.cleaned_data["agent"] or SIMULATED_AGENT
        result = simulate.explained(matrix, form.tried, agent)
        if "keep" in request.POST and _save_as_test(request, draft, matrix, form, result):
            return redirect("matrix_tests")
        # Those for other tools say the least.
        missed = sorted((each for each in result.matches if not each.applies), key=lambda each: each.missed == "tools")
        context |= {
            "simulation": result,
            "status": labels.status(result.status),
            "matched": [(m.rule, rules.rule(m.rule, matrix.defaults)) for m in result.matches if m.applies],
            "missed": missed[:_MISSES_SHOWN],
            "more_missed": len(missed[_MISSES_SHOWN:]),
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
    if any(each.card.same_as(card) and each.agent == (agent or SIMULATED_AGENT) for each in matrix.tests):
        messages.warning(request, _("This card is already among the tests."))
        return True
    stem, taken = (card.title or card.subject.tool)[:100].strip(), {each.name for each in matrix.tests}
    name = next(name for name in (stem, *(f"{stem} {n}" for n in range(2, len(taken) + 3))) if name not in taken)
    asks = result.asks if result.status is Status.REQUIRES_APPROVAL else None
    values = {"name": name, "status": result.status.value, "asks": asks, "agent": agent, "card": _brief(card)}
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


def _brief(card: Card) -> Any:
    return jsontext.loads_stored(jsontext.dumps(card.model_dump(exclude_defaults=True)))


def _example(rule: Rule, matrix: Matrix) -> dict[str, str] | None:
    """Returns form data for a card that the rule is likely to match, in the environment where it gets furthest."""
    if (tool := next(filter(patterns.is_plain, rule.tools or ()), None)) is None:
        return None
    args = jsontext.dumps(clauses.example(rule.when or ""))
    data = {"tool": tool, "args": args, "agent": next(filter(patterns.is_plain, rule.agents or ()), "")}
    places = [name for name in matrix.environments if patterns.matches(name, rule.environments or ("*",))]

    def is_stopped(environment: str) -> bool:
        card = Card.parse({"environment": environment, "action": {"tool": tool}})
        requirements = simulate.outcome(matrix, card).requirements
        return not requirements.in_contract or bool(requirements.missing)

    return data | {"environment": min(places, key=is_stopped, default="")}


def _past_card(request: HttpRequest) -> dict[str, str] | None:
    try:
        card = queries.with_content().filter(id=uuid.UUID(query_param(request, "card")), is_erased=False).first()
    except ValueError:
        return None
    return {"card": jsontext.dumps(_brief(card.body), indent=2), "agent": card.agent.name} if card else None
