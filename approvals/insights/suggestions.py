"""Suggests changes to a rule that would ask people less. Each is simulated on the rule's latest cards first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from django.db.models.functions import Length
from django.utils.translation import gettext as _

from admission.analysis import simulate
from admission.analysis.replay import StandingApprovalCoverage, max_standing_approval
from admission.base.times import format_duration
from admission.card.document import Card as CardBody
from admission.card.facts import Agent
from admission.card.lifecycle import Status
from admission.policy.matrix import APPROVAL_KEYS, DEFAULTS, Matrix, Route, Rule
from admission.state.case import Case
from approvals.insights.period import Period
from approvals.insights.rules import RuleStats
from approvals.models import Card
from approvals.models.summaries import Ending, Way

TRIED = 20
SAMPLE = 0.05
STANDING_FOR = timedelta(hours=1)
_MOST_TEXT = 100_000


class Change(StrEnum):
    AUTOMATIC = "automatic"
    STANDING = "standing"


def keys(change: Change) -> dict[str, Any]:
    """Returns the keys that the change writes in the rule. None removes a key."""
    if change is Change.STANDING:
        return {"standing_for": format_duration(STANDING_FOR)}
    # The old note says why people are asked, and a card would show it as the reason that nobody was.
    note = _("People kept approving these cards and they went well, so only spot checks go to a person.")
    return {"route": Route.AUTO.value, "sample": SAMPLE, "note": note} | dict.fromkeys(APPROVAL_KEYS)


@dataclass
class Suggestion:
    tried: int
    change: Change | None = None
    saved: int = 0
    tools: Counter[str] = field(default_factory=Counter)
    """The tools of the cards that would have been automatic."""
    environments: dict[str, set[str]] = field(default_factory=dict)
    """For each of those tools, where its cards ran."""
    to_defaults: int = 0
    """Cards that, with the rule automatic, would go to the reviewers of the defaults in its place."""
    holds: set[str] = field(default_factory=set)
    other_rules: set[str] = field(default_factory=set)
    """With `holds`, what would still put cards before people if the rule were automatic."""

    @property
    def main_tool(self) -> str:
        return max(sorted(self.tools), key=self.tools.__getitem__, default="")

    @property
    def main_environments(self) -> list[str]:
        return sorted(self.environments.get(self.main_tool, ()))


@dataclass(frozen=True)
class _ApprovedCard:
    body: CardBody
    agent: str
    at: datetime


def suggest(stats: RuleStats, period: Period, matrix: Matrix) -> Suggestion:
    cards = list(_latest(stats, period))
    # A matrix of only the rules that name these cards routes them alike, and is quick to copy.
    named = (matrix.rules_naming(each.body.subject.tool, each.body.environment or "", each.agent) for each in cards)
    matrix = _with(matrix, rules=tuple({rule.name: rule for rules in named for rule in rules}.values()))
    suggestion = Suggestion(len(cards))
    if stats.rule is None:
        # Other rules inherit from the defaults, so changing those would reach cards for which this is no evidence.
        relaxed = _with(matrix, rules=(*matrix.rules, Rule(name="-", route=Route.AUTO)))
        _try_automatic(suggestion, cards, matrix, relaxed)
        return suggestion
    _try_automatic(suggestion, cards, matrix, changed(matrix, stats.name, Change.AUTOMATIC))
    if suggestion.saved:
        suggestion.change = Change.AUTOMATIC
    elif saved := _repeats_covered(cards, matrix, changed(matrix, stats.name, Change.STANDING)):
        suggestion.change, suggestion.saved = Change.STANDING, saved
    return suggestion


def _try_automatic(suggestion: Suggestion, cards: list[_ApprovedCard], matrix: Matrix, relaxed: Matrix) -> None:
    for card in cards:
        after = simulate.outcome(relaxed, card.body, card.agent)
        if after.status is Status.AUTO_CANDIDATE:
            if simulate.outcome(matrix, card.body, card.agent).status is Status.REQUIRES_APPROVAL:
                suggestion.saved += 1
                suggestion.tools[card.body.subject.tool] += 1
                suggestion.environments.setdefault(card.body.subject.tool, set()).add(card.body.environment or "")
        else:
            asking = {each.rule for each in after.requirements.approvals}
            suggestion.to_defaults += DEFAULTS in asking
            suggestion.other_rules |= asking - {DEFAULTS}
            suggestion.holds |= {each.code for each in after.requirements.remarks}


def _repeats_covered(cards: list[_ApprovedCard], matrix: Matrix, relaxed: Matrix) -> int:
    """Counts the cards covered if each approval had been a standing approval, where the change newly allows one."""
    repeats, oldest_first = StandingApprovalCoverage(), sorted(cards, key=lambda each: each.at)
    covered = [card for card in oldest_first if repeats.covers(_routed(card, relaxed))]
    return sum(max_standing_approval(_routed(card, matrix)) is None for card in covered)


def _routed(card: _ApprovedCard, matrix: Matrix) -> Case:
    return simulate.routed(card.body, Agent(card.agent, frozenset(matrix.environments)), matrix, card.at)


def changed(matrix: Matrix, name: str, change: Change) -> Matrix:
    rules = (Rule.parse(rule.plain() | keys(change)) if rule.name == name else rule for rule in matrix.rules)
    return _with(matrix, rules=tuple(rules))


def _with(matrix: Matrix, **parts: Any) -> Matrix:
    # A copy would carry the index of the old rules.
    return Matrix.model_construct(**{name: getattr(matrix, name) for name in Matrix.model_fields} | parts)


def _latest(stats: RuleStats, period: Period) -> Iterator[_ApprovedCard]:
    """Yields the rule's latest cards that went well: `TRIED` of them, or fewer if they are large."""
    well = period.summaries().filter(rules__in=stats.rule_sets, way=Way.ASKED, ending=Ending.WELL)
    ids = list(well.order_by("-submitted").values_list("card_id", flat=True)[:TRIED])
    latest = Card.objects.filter(id__in=ids, is_erased=False).order_by("-created_at")
    chosen, room = [], _MOST_TEXT
    for card_id, size in latest.values_list("id", Length("content__text")):
        if room > 0:
            chosen.append(card_id)
            room -= size
    for card in Card.objects.filter(id__in=chosen).select_related("content", "agent").defer("state_text"):
        yield _ApprovedCard(card.body, card.agent.name, card.created_at)
