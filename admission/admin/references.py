"""Rules for names that the matrix and the installation share: those of agents, environments and groups.

An agent's new name must not take it out of a rule or into one. A matrix that drops an environment strands the agents
that are granted it. A group cannot be retired while something depends on it.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from admission.base import patterns
from admission.base.errors import Conflict, invalid
from admission.base.reasons import Reason, gettext_noop as _, listed, phrase, reason
from admission.policy.matrix import Filters, Matrix

STRANDED = "agents_stranded"
_READS_THE_AGENT = re.compile(r"""(?<![\w."'])agent\b""")


def check_agent_name_free(name: str, others: Iterable[Sequence[str]]) -> None:
    """Former names stay taken, since records and older matrices use them. Each of `others` ends in its current name."""
    for *former, current in others:
        if name.casefold() == current.casefold():
            raise invalid("name", detail=phrase("There is already an agent named '%(name)s'.", name=name))
        if name.casefold() in map(str.casefold, former):
            raise invalid("name", detail=phrase("That is a former name of the agent '%(name)s'.", name=current))


def check_group_name_free(name: str, taken: Iterable[str]) -> None:
    if name.casefold() in map(str.casefold, taken):
        raise invalid("name", detail=phrase("Another group has or had the name '%(name)s'.", name=name))


def check_agent_rename(matrix: Matrix, old: str, new: str) -> None:
    """Refuses a new name that the matrix would treat differently from the old one."""
    places = [rule.name for rule in _filters(matrix) if _covers(rule, old) != _covers(rule, new)]
    # An expression cannot be evaluated without a card, so it must contain both names.
    places += [place for place, text in _expressions(matrix) if not (_quotes(text, old) and _quotes(text, new))]
    if differing := list(dict.fromkeys(places)):
        text = _(
            "The matrix would treat %(new)s differently from %(old)s, in: %(places)s. "
            "First publish a version that names both of them there."
        )
        raise Conflict(reason("name_matters", text, old=old, new=new, places=listed(differing)))


def check_matrix(matrix: Matrix, renamed: Mapping[str, str]) -> None:
    """Refuses a matrix that knows an agent only by a former name, since the agent would lose those rules.

    `renamed` maps each former name to the current one.
    """
    for old, new in renamed.items():
        places = [rule.name for rule in _filters(matrix) if old in (rule.agents or ()) and not _covers(rule, new)]
        places += [place for place, text in _expressions(matrix) if _quotes(text, old) and not _quotes(text, new)]
        if places:
            text = _("The agent %(old)s has been renamed to %(new)s. Give its new name in: %(places)s.")
            raise Conflict(reason("agent_renamed", text, old=old, new=new, places=listed(places)))


def _expressions(matrix: Matrix) -> Iterator[tuple[str, str]]:
    """Yields the expressions that read the agent's name, each after the name of its rule or tool."""
    expressions = [(rule.name, rule.when) for rule in _filters(matrix)]
    # No `by`: it picks a pot and lifts no limit, and `by: agent` could never name the agent.
    expressions += [(each.name, each.sum) for each in matrix.budgets]
    for tool, entries in matrix.tools.items():
        expressions += [(tool, source) for each in entries for source in (each.when, each.targets)]
    return ((place, source) for place, source in expressions if source and _READS_THE_AGENT.search(source))


def _filters(matrix: Matrix) -> tuple[Filters, ...]:
    return (*matrix.rules, *matrix.budgets)


def _covers(rule: Filters, agent: str) -> bool:
    return not rule.agents or patterns.matches(agent, rule.agents)


def _quotes(source: str, name: str) -> bool:
    return f'"{name}"' in source or f"'{name}'" in source


def stranded(matrix: Matrix, granted: Mapping[str, Collection[str]]) -> Iterator[Reason]:
    """Warns of each granted environment that the matrix lacks. `granted` maps environments to their agents."""
    for environment in sorted(granted.keys() - matrix.environments.keys()):
        text = _(
            "This matrix has no environment %(environment)s, so it blocks the cards that these agents send there: "
            "%(agents)s. Once it is in force, change the environments that they are granted."
        )
        yield reason(STRANDED, text, environment=environment, agents=listed(sorted(granted[environment]), 20))


@dataclass(frozen=True)
class GroupUse:
    """What depends on a group, under any name that it has had."""

    names_in_matrix: tuple[str, ...]
    cards: int
    """How many of its cards are open, unsettled, taken over or still to be verified."""
    invitations: int
    is_mapped: bool


def groups_named_by(matrix: Matrix) -> set[str]:
    approvals = [settings for _name, settings in (*matrix.approval_settings(), *matrix.budget_settings())]
    escalated = {step.to for each in approvals for step in each.escalate if step.to}
    return {*matrix.groups, *(each.reviewers for each in approvals), *escalated}


def why_not_retirable(use: GroupUse) -> Iterator[Reason]:
    """Yields what prevents retiring a group. Standing approvals do not: they end with their matrix version."""
    if use.names_in_matrix:
        yield reason("group_in_matrix", _("The matrix names this group. First publish a version without it."))
    if use.cards:
        text = _("Cards that are not finished still need this group: %(count)s. First decide, settle or verify them.")
        yield reason("group_has_cards", text, count=use.cards)
    if use.invitations:
        yield reason("group_in_invitation", _("An unused invitation names this group. First cancel its link."))
    if use.is_mapped:
        text = _("Single sign-on puts people into this group. First take it out of SECONDKEY_OIDC_GROUPS.")
        yield reason("group_is_mapped", text)
