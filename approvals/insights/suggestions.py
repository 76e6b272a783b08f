"""Suggests changes to a rule that would ask people less. Each is simulated on the rule's latest cards first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db.models.functions import Length
from django.utils.translation import gettext as _

from admission.analysis import given_facts, simulate
from admission.analysis.replay import StandingApprovalCoverage, max_standing_approval
from admission.base.times import format_duration
from admission.card.document import Card as CardBody
from admission.card.facts import Agent
from admission.card.lifecycle import Status
from admission.policy.matrix import APPROVAL_KEYS, DEFAULTS, Matrix, Route, Rule
from admission.state.case import Case
from admission.state.events import Circumstances
from approvals.insights.period import Period
from approvals.insights.rules import RuleStats
from approvals.models import Card, Routing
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
    """When people were asked."""
    spent: simulate.Spent
    facts: given_facts.GivenFacts

    def outcome(self, matrix: Matrix) -> simulate.SimulationResult:
        return simulate.outcome(matrix, self.body, self.agent, self.at, self.spent, self.facts)


def suggest(stats: RuleStats, period: Period, matrix: Matrix) -> Suggestion:
    cards = list(_latest(stats, period))
    # A matrix of only the rules that name these cards routes them alike, and is quick to copy.
    named = (matrix.rules_naming(each.body.subject.tool, each.body.environment or "", each.agent) for each in cards)
    matrix = _with(matrix, rules=tuple({rule.name: rule for rules in named for rule in rules}.values()))
    # No change to this rule brings back a card that the matrix has come to block.
    cards = [each for each in cards if each.outcome(matrix).status is not Status.BLOCKED]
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
        after = card.outcome(relaxed)
        if after.status is Status.AUTO_CANDIDATE:
            if card.outcome(matrix).status is Status.REQUIRES_APPROVAL:
                suggestion.saved += 1
                suggestion.tools[card.body.subject.tool] += 1
                suggestion.environments.setdefault(card.body.subject.tool, set()).add(card.body.environment or "")
        else:
            asking = {each.rule for each in after.requirements.approvals if not each.is_budget}
            suggestion.to_defaults += DEFAULTS in asking
            suggestion.other_rules |= asking - {DEFAULTS}
            suggestion.holds |= {each.code for each in after.requirements.remarks}


def _repeats_covered(cards: list[_ApprovedCard], matrix: Matrix, relaxed: Matrix) -> int:
    """Counts the cards covered if each approval had been a standing approval, where the change newly allows one."""
    repeats, oldest_first = StandingApprovalCoverage(), sorted(cards, key=lambda each: each.at)
    covered = [card for card in oldest_first if repeats.covers(_routed(card, relaxed))]
    return sum(max_standing_approval(_routed(card, matrix)) is None for card in covered)


def _routed(card: _ApprovedCard, matrix: Matrix) -> Case:
    agent = Agent(card.agent, frozenset(matrix.environments))
    facts = given_facts.stated(card.body, agent, matrix, card.at, card.facts)
    return simulate.routed(card.body, agent, matrix, card.at, spent=card.spent, facts=facts)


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
    spent = _most_spent(chosen)
    cards = Card.objects.filter(id__in=chosen).select_related("content", "agent", "summary", "looked_up")
    for card in cards.defer("state_text"):
        asked_at = card.summary.asked_at or card.created_at
        yield _ApprovedCard(card.body, card.agent.name, asked_at, spent[card.id], card.facts)


def _most_spent(card_ids: list[UUID]) -> dict[UUID, dict[str, Decimal]]:
    """Returns the fullest that each card found its budgets. One that it went beyond asks, whatever the rules say."""
    most: dict[UUID, dict[str, Decimal]] = {card_id: {} for card_id in card_ids}
    routings = Routing.objects.filter(card_id__in=card_ids, facts__has_key="spent")
    for card_id, facts in routings.values_list("card_id", "facts"):
        for name, used in Circumstances.model_validate(facts).spent.items():
            most[card_id][name] = max(used, most[card_id].get(name, used))
    return most
