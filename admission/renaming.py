"""An agent's new name must not take it out of a rule, or into one."""

import re
from collections.abc import Iterator, Mapping

from admission import patterns
from admission.errors import Conflict
from admission.matrix import Matrix
from admission.reasons import gettext_noop as _
from admission.reasons import listed, reason

_READS_THE_AGENT = re.compile(r"""(?<![\w."'])agent\b""")


def check_new_name(matrix: Matrix, old: str, new: str) -> None:
    if differing := list(dict.fromkeys(_telling_apart(matrix, old, new))):
        text = _(
            "The matrix would treat %(new)s differently from %(old)s, in: %(places)s. "
            "First publish a version that names both of them there."
        )
        raise Conflict(reason("name_matters", text, old=old, new=new, places=listed(differing)))


def check_matrix(matrix: Matrix, renamed: Mapping[str, str]) -> None:
    """`renamed` gives the present name for each former one. A file from before a rename would lose its rules."""
    for old, new in renamed.items():
        places = [
            rule.name for rule in matrix.rules if rule.agents and old in rule.agents and not _has(rule.agents, new)
        ]
        places += [place for place, source in _expressions(matrix) if _quotes(source, old) and not _quotes(source, new)]
        if places:
            text = _("The agent %(old)s has been renamed to %(new)s. Give its new name in: %(places)s.")
            raise Conflict(reason("agent_renamed", text, old=old, new=new, places=listed(places)))


def _telling_apart(matrix: Matrix, old: str, new: str) -> Iterator[str]:
    yield from (rule.name for rule in matrix.rules if rule.agents and _has(rule.agents, old) != _has(rule.agents, new))
    # What an expression makes of a name cannot be told without a card, so its author must have thought of both.
    yield from (place for place, source in _expressions(matrix) if not (_quotes(source, old) and _quotes(source, new)))


def _expressions(matrix: Matrix) -> Iterator[tuple[str, str]]:
    """Those that read the agent's name, each with the name of its rule or tool."""
    found = [(rule.name, rule.when) for rule in matrix.rules]
    for tool, entries in matrix.tools.items():
        found += [(tool, source) for each in entries for source in (each.when, each.targets)]
    return ((place, source) for place, source in found if source and _READS_THE_AGENT.search(source))


def _has(agents: tuple[str, ...], name: str) -> bool:
    return patterns.matches(name, agents)


def _quotes(source: str, name: str) -> bool:
    return f'"{name}"' in source or f"'{name}'" in source
