"""Describes what a form would mean if it were saved now. It parses only that part, to keep up with typing."""

from typing import Any

from admission.analysis import lookup_lint
from admission.base.errors import Invalid
from admission.base.schema import Document
from admission.card.document import MILD_EFFECTS, Effect
from admission.policy.arguments.listed import Catalogue
from admission.policy.assessment import effects_within_budgets
from admission.policy.matrix import Budget, Entry, Filters, Route, Rule
from admission.policy.schedules import Schedule
from approvals.display.wording import clauses, lookup_entries, rules, schedules, schemas
from approvals.display.wording.reasons import translated
from approvals.matrices import usage
from approvals.web.editor import argument_types, items, show_preview
from approvals.web.editor.budget_form import ArgumentOrExpression, BudgetForm
from approvals.web.editor.fields import EFFECTS
from approvals.web.editor.item_forms import ItemForm, RuleForm, WithCondition, WithFilters
from approvals.web.editor.show_form import ShowForm

_MOST_OFFERED = 200


def describe(form: ItemForm, present: items.Tree | None) -> dict[str, Any]:
    if isinstance(form, ShowForm):
        return show_preview.describe(form)
    form.is_valid()
    context = _offered(form) if isinstance(form, WithCondition) else {}
    if isinstance(form, RuleForm):
        context["lacking"] = form.uncatalogued()
    faulty = [name for name in form.errors if name != "name"]
    if faulty:
        empty = [name for name in faulty if form.has_error(name, "required")]
        problems = [f"{form[name].label}: {form.errors[name][0]}" for name in faulty if name not in empty]
        return context | {"problems": problems, "empty": [form[name].label for name in empty]}
    form.cleaned_data["name"] = "-"
    changes = form.changes()
    values = {key: value for key, value in items.changed(present, changes).items() if key != "name"}
    try:
        parsed = form.document.parse(values | ({"name": "-"} if issubclass(form.document, Filters) else {}))
    except Invalid as refusal:
        return context | {"problems": [translated(error.detail) for error in refusal.errors]}
    return context | _meaning(form, parsed) | {"condition": values.get("when"), "new_groups": form.new_groups(changes)}


def _meaning(form: ItemForm, parsed: Document) -> dict[str, Any]:
    match parsed:
        case Rule():
            return {"sentence": rules.rule(parsed, form.matrix.defaults)} | _still_asked(form, parsed)
        case Budget():
            return {"sentence": rules.budget(parsed, form.matrix.defaults)}
        case Schedule():
            return {"sentence": schedules.schedule(parsed)}
        case Entry():
            sentence = None if parsed.args is None else schemas.schema(parsed.args)
            return {"sentence": sentence, "lookups": lookup_entries.sentences(parsed)}
    return {}


def _offered(form: WithCondition) -> dict[str, Any]:
    """Returns the arguments that the tools' schemas list, with their types, then those of past cards, and facts."""
    listed = form.listed_arguments
    paths = list(dict.fromkeys([*listed, *usage.argument_paths(form.tool_patterns())]))[:_MOST_OFFERED]
    typed = [(path, argument_types.in_words(listed[path]) if path in listed else "") for path in paths]
    offered = {"arguments": [(clauses.format_path(path), types) for path, types in typed]}
    if isinstance(form, BudgetForm):
        named = {path: (ArgumentOrExpression.naming(path), types) for path, types in typed}
        offered["amounts"] = [
            named[path] for path in paths if not listed.get(path) or listed[path] & argument_types.NUMBERS
        ]
        offered["pots"] = [*named.values(), ("agent", ""), ("tool", ""), ("environment", "")]
    in_schemas = [each for path, each in zip(paths, offered["arguments"], strict=True) if path in listed]
    # An entry's own condition decides whether its lookups are made, so it cannot read them.
    kept = lookup_lint.kept_fields(form.matrix, form.tool_patterns()) if isinstance(form, WithFilters) else []
    facts = [(lookup, *field.split(".")) for lookup, field in kept[:_MOST_OFFERED]]
    offered["facts"] = [(clauses.format_fact(path), "") for path in facts]
    offered["arguments"] += offered["facts"]
    for name in offered.keys() & {"amounts", "pots"}:
        offered[name] += [(clauses.path_as_cel(path, "facts"), "") for path in facts]
    return {"offered_live": offered.items(), "listed": in_schemas, "facts": offered["facts"]}


def _still_asked(form: ItemForm, rule: Rule) -> dict[str, Any]:
    """Names the effects of an automatic rule's tools that would go to a person all the same."""
    if rule.route is not Route.AUTO:
        return {}
    names = Catalogue(form.matrix).patterns_among(rule.tools) if rule.tools else []
    effects = {entry.effect for name in names for entry in form.matrix.tools[name] if entry.when is None}
    if isinstance(form, RuleForm) and form.uncatalogued() and form.cleaned_data["tool_effect"]:
        effects.add(Effect(form.cleaned_data["tool_effect"]))
    asked = (effects | set(rule.effects or ())) - MILD_EFFECTS - {Effect.UNKNOWN} - effects_within_budgets(rule)
    return {
        "still_asked": [label for value, label in EFFECTS if Effect(value) in asked],
        "is_within": bool(rule.within),
    }
