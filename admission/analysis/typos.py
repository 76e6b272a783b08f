"""Finds names in rules that match nothing. A typo turns its rule off, and the other rules then decide the call."""

from collections.abc import Collection, Iterator
from difflib import SequenceMatcher, get_close_matches

from admission.base import patterns
from admission.base.reasons import Reason, gettext_noop as _, reason, with_fields
from admission.card.document import Effect
from admission.policy.matrix import Matrix, Route, Rule

_MOST_SEARCHES = 100
"""Each search reads all known names, so without this bound a large matrix would take quadratic time."""


class _KnownNames:
    """The names, or patterns of names, that a rule may refer to."""

    def __init__(self, known: Collection[str]) -> None:
        self._by_lower_case = {name.lower(): name for name in sorted(known)}
        self._names = patterns.NameIndex(known)
        self._wild = [name for name in known if not patterns.is_plain(name)]
        self._wild_index = patterns.PatternIndex((name,) for name in self._wild)
        self._searches_left = _MOST_SEARCHES

    def is_unknown(self, pattern: str) -> bool:
        if not pattern.strip("*") or self._wild_index.places(pattern) or self._names.matching(pattern):
            return False
        self._searches_left -= 1
        return self._searches_left >= 0 and not any(patterns.may_share(pattern, each) for each in self._wild)

    def nearest(self, pattern: str) -> str:
        found = get_close_matches(pattern.lower(), self._by_lower_case, n=1)
        return self._by_lower_case[found[0]] if found else ""


def find(matrix: Matrix, agents: Collection[str]) -> Iterator[Reason]:
    known_tools, known_agents = _KnownNames([each for each in matrix.tools if each.strip("*")]), _KnownNames(agents)
    for rule in matrix.rules:
        for tool in filter(known_tools.is_unknown, rule.tools or ()):
            nearest = known_tools.nearest(tool)
            # Where other tools are allowed, a rule may well mean one of them.
            must_be_listed = not _allows_other_tools(rule, matrix)
            if nearest and (must_be_listed or _is_typo(tool, nearest)):
                text = _("Rule %(rule)s names the tool %(tool)s, which the catalogue lacks. Did you mean %(nearest)s?")
            elif must_be_listed and rule.route is Route.BLOCK:
                text = _("Rule %(rule)s names the tool %(tool)s, which the catalogue lacks, so it is blocked anyway.")
            else:
                continue
            yield with_fields(reason("unknown_tool", text, rule=rule.name, tool=tool, nearest=nearest), rule=rule.name)
        for agent in filter(known_agents.is_unknown, rule.agents or ()):
            if (nearest := known_agents.nearest(agent)) and _is_typo(agent, nearest):
                text = _("Rule %(rule)s names the agent %(agent)s, which does not exist. Did you mean %(nearest)s?")
                warning = reason("unknown_agent", text, rule=rule.name, agent=agent, nearest=nearest)
                yield with_fields(warning, rule=rule.name)


def _is_typo(typed: str, meant: str) -> bool:
    """Whether they differ only by letter case, and one character that is wrong, missing, added or out of place."""
    blocks = SequenceMatcher(None, typed.lower(), meant.lower()).get_matching_blocks()
    return len(typed) + len(meant) - 2 * sum(block.size for block in blocks) <= 2


def _allows_other_tools(rule: Rule, matrix: Matrix) -> bool:
    names = (name for pattern in rule.environments or ("*",) for name in matrix.environments_matching(pattern))
    return "*" in matrix.tools or any(Effect.UNKNOWN in matrix.environments[name].effects for name in names)
