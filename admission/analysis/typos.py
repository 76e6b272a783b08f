"""Finds names in rules and budgets that match nothing. A typo turns its rule or budget off."""

from collections.abc import Collection, Iterator
from difflib import SequenceMatcher, get_close_matches

from admission.base import patterns
from admission.base.reasons import Reason, gettext_noop as _, reason, with_fields
from admission.card.document import Effect
from admission.policy.matrix import Budget, Filters, Matrix, Route, Rule

_MOST_SEARCHES = 100
"""Each search reads all known names, so without this bound a large matrix would take quadratic time."""
_MISSPELT_TOOL = {
    "rule": _("Rule %(rule)s names the tool %(tool)s, which the catalogue lacks. Did you mean %(nearest)s?"),
    "budget": _("Budget %(budget)s names the tool %(tool)s, which the catalogue lacks. Did you mean %(nearest)s?"),
}
_MISSPELT_AGENT = {
    "rule": _("Rule %(rule)s names the agent %(agent)s, which does not exist. Did you mean %(nearest)s?"),
    "budget": _("Budget %(budget)s names the agent %(agent)s, which does not exist. Did you mean %(nearest)s?"),
}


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
    for part in (*matrix.budgets, *matrix.rules):
        owner = "rule" if isinstance(part, Rule) else "budget"
        for tool in filter(known_tools.is_unknown, part.tools or ()):
            nearest = known_tools.nearest(tool)
            # Where other tools are allowed, a rule may well mean one of them.
            must_be_listed = not _allows_other_tools(part, matrix)
            if nearest and (must_be_listed or _is_typo(tool, nearest)):
                text = _MISSPELT_TOOL[owner]
            elif must_be_listed and isinstance(part, Budget):
                text = _("Budget %(budget)s names the tool %(tool)s, which the catalogue lacks, so it is blocked.")
            elif must_be_listed and isinstance(part, Rule) and part.route is Route.BLOCK:
                text = _("Rule %(rule)s names the tool %(tool)s, which the catalogue lacks, so it is blocked anyway.")
            else:
                continue
            yield _about(owner, part.name, "unknown_tool", text, tool=tool, nearest=nearest)
        for agent in filter(known_agents.is_unknown, part.agents or ()):
            if (nearest := known_agents.nearest(agent)) and _is_typo(agent, nearest):
                yield _about(owner, part.name, "unknown_agent", _MISSPELT_AGENT[owner], agent=agent, nearest=nearest)


def _about(owner: str, name: str, code: str, text: str, **params: str) -> Reason:
    return with_fields(reason(code, text, **{owner: name}, **params), **{owner: name})


def _is_typo(typed: str, meant: str) -> bool:
    """Whether they differ only by letter case, and one character that is wrong, missing, added or out of place."""
    blocks = SequenceMatcher(None, typed.lower(), meant.lower()).get_matching_blocks()
    return len(typed) + len(meant) - 2 * sum(block.size for block in blocks) <= 2


def _allows_other_tools(rule: Filters, matrix: Matrix) -> bool:
    names = (name for pattern in rule.environments or ("*",) for name in matrix.environments_matching(pattern))
    return "*" in matrix.tools or any(Effect.UNKNOWN in matrix.environments[name].effects for name in names)
