"""Makes up the card with which Try opens after a rule was saved."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from admission.analysis import simulate
from admission.base import jsontext, patterns
from admission.base.times import format_moment
from admission.card.document import Card
from admission.policy.arguments.listed import Place
from admission.policy.matrix import Matrix, Rule
from approvals.display.wording import clauses
from approvals.web.editor import fact_fields
from approvals.web.editor.simulation_form import kept_by

_OF_TYPE = {"string": "example", "integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


def for_rule(rule: Rule, matrix: Matrix) -> dict[str, str] | None:
    """Returns form data for a card that the rule is likely to match, in the environment where it gets furthest."""
    if (tool := next(filter(patterns.is_plain, rule.tools or ()), None)) is None:
        return None
    sample = clauses.example(rule.when or "")
    args = jsontext.dumps(_placeholders(tool, matrix) | _required_arguments(tool, matrix) | sample["args"])
    data = {"tool": tool, "args": args, "agent": next(filter(patterns.is_plain, rule.agents or ()), "")}
    data |= fact_fields.as_typed(kept_by(matrix, tool), sample["facts"])
    places = [name for name in matrix.environments if patterns.matches(name, rule.environments or ("*",))]

    def is_stopped(environment: str) -> bool:
        card = Card.parse({"environment": environment, "action": {"tool": tool}})
        requirements = simulate.outcome(matrix, card).requirements
        return not requirements.in_contract or bool(requirements.missing)

    return data | {"environment": min(places, key=is_stopped, default=""), "at": _time_in_hours(rule, matrix)}


def _placeholders(tool: str, matrix: Matrix) -> dict[str, Any]:
    """Without these, the tool's lookups could not be made."""
    entries = (entry for name in matrix.patterns_for(tool) for entry in matrix.tools[name])
    needed = (name for entry in entries for lookup in (entry.lookups or {}).values() for name in lookup.arguments)
    rows = [clauses.Clause(clauses.format_path(tuple(name.split(".")[1:])), "==", "example") for name in needed]
    return clauses.example(clauses.joined(rows))["args"]


def _required_arguments(tool: str, matrix: Matrix) -> dict[str, Any]:
    """Without these, the tool's schema would block the card whatever the rule says."""
    names, args = matrix.patterns_for(tool), {}
    listed = Place.of_tools(matrix, names).properties
    for schema in (entry.args for name in names for entry in matrix.tools[name] if entry.args and not entry.when):
        for name in schema.get("required", ()):
            part = schema.get("properties", {}).get(name)
            of_type = (value for kind, value in _OF_TYPE.items() if kind in listed[name].types)
            args[name] = part["enum"][0] if isinstance(part, dict) and part.get("enum") else next(of_type, None)
    return args


def _time_in_hours(rule: Rule, matrix: Matrix) -> str:
    """Returns the next time within a week at which the rule's hours begin, or nothing if they hold now."""
    now = timezone.now()
    at: datetime | None = now
    while at and not matrix.is_in_hours(rule, at):
        at = matrix.next_change([rule], at) if at < now + timedelta(weeks=1) else None
    return format_moment(at) if at and at > now else ""
