"""Warns of what is valid in a matrix, but probably not what its author meant."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from itertools import product

from admission.analysis import grid, typos
from admission.base import patterns
from admission.base.reasons import Reason, gettext_noop as _, listed, reason, with_fields
from admission.base.times import format_duration
from admission.card.document import MILD_EFFECTS, Effect
from admission.policy import conditions
from admission.policy.matrix import APPROVAL_KEYS, Defaults, Matrix, Route, Rule

_SHELL_WORDS = frozenset({"bash", "sh", "zsh", "shell", "powershell", "cmd", "terminal", "exec", "eval", "command"})
_KNOWN_SHELLS = ("process.run", "Bash", "bash", "shell", "run_shell_command", "exec_command")
_STRICTNESS = list(Route)

EffectsIn = Callable[[str], set[Effect]]
"""Gives all the effects that are allowed in the environments that a pattern matches."""


class _RuleIndex:
    """Finds the stricter rules that may match all that a rule does, without trying every pair."""

    def __init__(self, matrix: Matrix) -> None:
        alike: dict[tuple[Route, str | None], list[Rule]] = {}
        for rule in matrix.rules:
            alike.setdefault((rule.route, rule.when), []).append(rule)
        self._alike = {key: Matrix.model_construct(rules=tuple(rules)) for key, rules in alike.items()}

    def of(self, rule: Rule) -> Iterator[Rule]:
        tool, environment, agent = (each[0] if each else "*" for each in (rule.tools, rule.environments, rule.agents))
        for key in product(_STRICTNESS[_STRICTNESS.index(rule.route) + 1 :], dict.fromkeys([None, rule.when])):
            if part := self._alike.get(key):
                # A pattern with brackets covers itself, yet does not match itself as a name.
                has_brackets = "[" in environment + agent
                yield from part.rules_for(tool) if has_brackets else part.rules_naming(tool, environment, agent)


def warnings(matrix: Matrix, group_sizes: Mapping[str, int] | None, agents: Collection[str] = ()) -> list[Reason]:
    """Lints the matrix. Groups are checked only with `group_sizes`, and agents' names only with `agents`."""
    result = [*typos.find(matrix, agents), *_mistaken_expressions(matrix)]
    for name, settings in matrix.approval_settings():
        for warning in (*_undersized_groups(name, settings, group_sizes), *_late_steps(name, settings)):
            result.append(with_fields(warning, rule=name))
    effects_in, index = cache(partial(_allowed_effects, matrix)), _RuleIndex(matrix)
    for rule in matrix.rules:
        for warning in (*_ignored_keys(rule), *_never_decides(rule, matrix, effects_in, index)):
            result.append(with_fields(warning, rule=rule.name))
    return [*result, *_broad_automation(matrix)]


def _mistaken_expressions(matrix: Matrix) -> Iterator[Reason]:
    for rule in matrix.rules:
        for mistake in conditions.mistakes(rule.when) if rule.when else ():
            yield with_fields(mistake, rule=rule.name)
    entries = (entry for entries in matrix.tools.values() for entry in entries)
    for source in dict.fromkeys(each for entry in entries for each in (entry.when, entry.targets) if each):
        yield from conditions.mistakes(source)


def _undersized_groups(name: str, settings: Defaults, sizes: Mapping[str, int] | None) -> Iterator[Reason]:
    if sizes is None:
        return
    if (size := sizes.get(settings.reviewers, 0)) < settings.count:
        text = _("Rule %(rule)s cannot meet its quorum: it needs %(count)s from %(group)s, which has %(size)s.")
        yield reason("quorum_unreachable", text, rule=name, count=settings.count, group=settings.reviewers, size=size)
    for group in dict.fromkeys(step.to for step in settings.escalate if step.to and not sizes.get(step.to)):
        yield reason("empty_group", _("Rule %(rule)s escalates to %(group)s, which is empty."), rule=name, group=group)


def _late_steps(name: str, settings: Defaults) -> Iterator[Reason]:
    for step in settings.escalate:
        if step.delay >= settings.expire_after:
            code, limit = "escalation_after_deadline", settings.expire_after
            text = _("Rule %(rule)s escalates after %(after)s, but its cards expire after %(limit)s.")
        elif step.delay > settings.max_evidence_age:
            code, limit = "escalation_after_stale_evidence", settings.max_evidence_age
            text = _("Rule %(rule)s escalates after %(after)s, but evidence is stale after %(limit)s unless refreshed.")
        else:
            continue
        yield reason(code, text, rule=name, after=format_duration(step.delay), limit=format_duration(limit))


def _ignored_keys(rule: Rule) -> Iterator[Reason]:
    keys = [key for key in APPROVAL_KEYS if getattr(rule, key)]
    if keys and rule.route is not Route.APPROVAL:
        text = _("Rule %(rule)s asks nobody, so these have no effect: %(keys)s. A held card goes to the defaults.")
        yield reason("keys_without_effect", text, rule=rule.name, keys=listed(keys))


def _never_decides(rule: Rule, matrix: Matrix, effects_in: EffectsIn, index: _RuleIndex) -> Iterator[Reason]:
    if text := _why_unreachable(rule, matrix, effects_in):
        yield reason("rule_never_decides", text, rule=rule.name)
    elif stricter := next((each for each in index.of(rule) if _covers(each, rule)), None):
        text = _("Rule %(rule)s can never decide: the stricter rule %(other)s matches all that it does.")
        yield reason("rule_never_decides", text, rule=rule.name, other=stricter.name)


def _why_unreachable(rule: Rule, matrix: Matrix, effects_in: EffectsIn) -> str | None:
    if rule.when == "false":
        return _("Rule %(rule)s can never decide: its condition is never true.")
    if rule.route is Route.BLOCK:
        return None
    allowed = set().union(*map(effects_in, rule.environments or ("*",)))
    wanted = set(rule.effects or Effect) | ({Effect.UNKNOWN} if rule.route is Route.APPROVAL else set())
    if not wanted & allowed:
        return _("Rule %(rule)s can never decide: its environments allow none of its effects.")
    catalogued = _catalogued_effects(rule, matrix)
    if catalogued is not None and not (catalogued or {Effect.UNKNOWN}) & allowed:
        return _("Rule %(rule)s can never decide: its environments do not allow what the catalogue says its tools do.")
    if rule.route is Route.AUTO and not MILD_EFFECTS & wanted & (wanted if catalogued is None else catalogued):
        return _("Rule %(rule)s can never decide: only a tool catalogued as read-only or reversible can be automatic.")
    return None


def _allowed_effects(matrix: Matrix, pattern: str) -> set[Effect]:
    return {effect for name in matrix.environments_matching(pattern) for effect in matrix.environments[name].effects}


def _catalogued_effects(rule: Rule, matrix: Matrix) -> set[Effect] | None:
    """Returns every effect that the catalogue could give the rule's tools, or None unless it names each tool."""
    if rule.tools is None or not all(map(patterns.is_plain, rule.tools)):
        return None
    effects: set[Effect] = set()
    for tool in rule.tools:
        entries = [entry for pattern in matrix.patterns_for(tool) for entry in matrix.tools[pattern]]
        effects.update(entry.effect for entry in entries if entry.effect)
        if not any(entry.effect and not entry.when for entry in entries):
            effects.add(Effect.UNKNOWN)
    return effects


def _covers(stricter: Rule, rule: Rule) -> bool:
    names_covered = all(
        any(patterns.covers(wider, narrower) for wider in getattr(stricter, key) or ("*",))
        for key in ("tools", "environments", "agents")
        for narrower in getattr(rule, key) or ("*",)
    )
    return names_covered and set(rule.effects or Effect) <= set(stricter.effects or Effect)


def _broad_automation(matrix: Matrix) -> Iterator[Reason]:
    """Warns where a shell, or any tool at all, runs without a person."""
    for row in grid.rows(matrix):
        is_catch_all = row.strip("*?") == ""
        if not (is_catch_all or _may_be_a_shell(row)):
            continue
        if places := [name for name in matrix.environments if grid.may_run_unasked(matrix, row, name)]:
            code, text = "shell_is_automatic", _("%(tool)s can run any command, and needs no person in %(places)s.")
            if is_catch_all:
                code, text = "catch_all_is_automatic", _("Any tool, even a new one, needs no person in %(places)s.")
            yield reason(code, text, tool=row, places=listed(places))


def _may_be_a_shell(pattern: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", pattern)
    has_shell_word = any(word.lower() in _SHELL_WORDS for word in words)
    return has_shell_word or any(patterns.matches(name, (pattern,)) for name in _KNOWN_SHELLS)
