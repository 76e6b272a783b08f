"""Warns of expressions that disagree with a tool's schema, and of the parts of a schema that check nothing."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import NamedTuple

from admission.analysis.argument_types import Reading, Unlisted, WrongType
from admission.base import patterns
from admission.base.reasons import Reason, clipped, gettext_noop as _, reason, with_fields
from admission.policy.arguments import keywords, schemas
from admission.policy.arguments.listed import Catalogue, Place
from admission.policy.conditions import Use
from admission.policy.matrix import Matrix

_MOST_WARNINGS = 100
"""Each searches all listed names for the nearest, so without this bound a large matrix would take quadratic time."""
_UNLISTED = {
    "rule": _("Rule %(name)s reads %(path)s, which the schema of %(tool)s does not list. Nearest: %(nearest)s."),
    "budget": _("Budget %(name)s reads %(path)s, which the schema of %(tool)s does not list. Nearest: %(nearest)s."),
    "entry": _("An entry of %(tool)s reads %(path)s, which its schema does not list. Nearest: %(nearest)s."),
}
_NOTHING_LISTED = _("%(name)s reads %(path)s, which the schema of %(tool)s does not allow.")
_WRONG_TYPE = {
    "rule": _("Rule %(name)s uses %(path)s as %(used_type)s, but the schema of %(tool)s says it is %(listed_type)s."),
    "budget": _(
        "Budget %(name)s uses %(path)s as %(used_type)s, but the schema of %(tool)s says it is %(listed_type)s."
    ),
    "entry": _("An entry of %(tool)s uses %(path)s as %(used_type)s, but its schema says it is %(listed_type)s."),
}


class _Expression(NamedTuple):
    owner: str
    """`rule`, `budget` or `entry`."""
    name: str
    tools: tuple[str, ...]
    source: str
    use: Use


def warnings(matrix: Matrix) -> Iterator[Reason]:
    if not any(entry.args for entries in matrix.tools.values() for entry in entries):
        return
    yield from islice(_ignored_parts(matrix), _MOST_WARNINGS)
    checker = _Checker(matrix)
    found = ((each, *mistake) for each in _expressions(matrix) for mistake in checker.mistakes(each))
    yield from (_warning(*each) for each in islice(found, _MOST_WARNINGS))


def _ignored_parts(matrix: Matrix) -> Iterator[Reason]:
    for tool, entries in matrix.tools.items():
        for schema in (entry.args for entry in entries if entry.args):
            found = (each for _path, part in schemas.parts(schema) for each in keywords.ignored(part, schema))
            for text, word in dict.fromkeys(found):
                yield reason("schema_checks_nothing", text, tool=tool, word=clipped(word))


def _expressions(matrix: Matrix) -> Iterator[_Expression]:
    written: list[tuple[str, str, tuple[str, ...] | None, str | None, Use]] = []
    written += [("rule", each.name, each.tools, each.when, "rule_condition") for each in matrix.rules]
    for budget in matrix.budgets:
        uses: dict[Use, str | None] = {"rule_condition": budget.when, "budget_sum": budget.sum, "budget_by": budget.by}
        written += [("budget", budget.name, budget.tools, source, use) for use, source in uses.items()]
    for tool, entries in matrix.tools.items():
        written += [("entry", tool, (tool,), each.when, "entry_condition") for each in entries]
        written += [("entry", tool, (tool,), each.targets, "entry_targets") for each in entries]
        written += [("entry", tool, (tool,), each.confirm, "confirm") for each in entries]
    for owner, name, tools, source, use in dict.fromkeys(written):
        if source:
            yield _Expression(owner, name, tools or ("*",), source, use)


class _Checker:
    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self._catalogue = matrix, Catalogue(matrix)
        self._args = cache(lambda pattern: Place.of_tools(matrix, self._catalogue.patterns_among([pattern])))
        self._all_have_lists = cache(self._have_lists)
        self._nearest = cache(_near_miss)

    def mistakes(self, expression: _Expression) -> Iterator[tuple[str, Unlisted | WrongType]]:
        """Yields each mistake once, after the first of the tools for which it is one."""
        readings = {tool: Reading(expression.source, expression.use, self._args(tool)) for tool in expression.tools}
        tools_by_mistake: dict[Unlisted | WrongType, list[str]] = {}
        for tool, reading in readings.items():
            for mistake in dict.fromkeys(reading.mistakes):
                tools_by_mistake.setdefault(mistake, []).append(tool)
        for mistake, (tool, *others) in tools_by_mistake.items():
            reading = readings[tool]
            # Such an expression may mean the argument of another of its tools, even of one that has no schema.
            picks_its_calls = reading.reads_tool or mistake.path in reading.tested_for
            if picks_its_calls and len(others) + 1 < len(readings):
                continue
            may_mean_others = not patterns.is_plain(tool) and (picks_its_calls or not self._all_have_lists(tool))
            if isinstance(mistake, WrongType):
                is_sure = not (may_mean_others and reading.reads_tool)
            else:
                is_sure = not may_mean_others or self._nearest(mistake.name, mistake.within)
            if is_sure:
                yield tool, mistake

    def _have_lists(self, pattern: str) -> bool:
        """Whether each catalogued tool that the pattern matches has a schema that lists its arguments."""
        return all(
            Place.of_tools(self._matrix, {name, *self._matrix.patterns_for(name)}).lists_properties
            for name in self._catalogue.matched_by(pattern)
        )


def _near_miss(name: str, within: Place) -> bool:
    return bool(get_close_matches(name.lower(), [each.lower() for each in within.properties], n=1, cutoff=0.8))


def _warning(expression: _Expression, tool: str, mistake: Unlisted | WrongType) -> Reason:
    params = {"name": expression.name, "tool": tool, "path": clipped(mistake.path)}
    if isinstance(mistake, WrongType):
        params |= {"used_type": mistake.wanted, "listed_type": mistake.listed}
        found = reason("argument_of_another_type", _WRONG_TYPE[expression.owner], **params)
    elif nearest := get_close_matches(clipped(mistake.name), mistake.within.properties, n=1, cutoff=0):
        params["nearest"] = clipped(mistake.path.removesuffix(mistake.name) + nearest[0])
        found = reason("unlisted_argument", _UNLISTED[expression.owner], **params)
    else:
        found = reason("unlisted_argument", _NOTHING_LISTED, **params)
    return found if expression.owner == "entry" else with_fields(found, **{expression.owner: expression.name})
