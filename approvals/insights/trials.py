"""What the matrix would have done with the cards that agents' trials let pass."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Count, F, Window
from django.db.models.functions import RowNumber

from admission.card.lifecycle import Status
from approvals.core import trials
from approvals.insights.period import Period
from approvals.models import Agent

EXAMPLES = 2
_KIND = ("trial_tool", "would_be", "trial_causes")


@dataclass(frozen=True)
class Trial:
    agent: Agent
    cards: Counter[str]
    """By the status that they would have had."""


@dataclass(frozen=True)
class Cause:
    code: str
    rule: str | None
    budget: str | None


@dataclass(frozen=True)
class Finding:
    """The cards of one tool that would not have run unasked, for the same causes."""

    tool: str
    would_be: Status
    causes: list[Cause]
    cards: int
    examples: list[UUID] = field(default_factory=list)


def of_all_agents(period: Period) -> list[Trial]:
    """Returns those of the agents that are on trial now, or that had cards on trial in the period."""
    rows = period.summaries().filter(trial_agent__isnull=False).values_list("trial_agent", "would_be")
    cards: dict[int, Counter[str]] = defaultdict(Counter)
    for agent_id, would_be, count in rows.annotate(cards=Count("*")):
        cards[agent_id][would_be] = count
    agents = {*trials.running(), *Agent.objects.filter(pk__in=list(cards))}
    return [Trial(each, cards[each.pk]) for each in sorted(agents, key=lambda each: (not each.is_on_trial, each.name))]


def of_agent(agent: Agent, period: Period) -> Trial:
    rows = period.summaries().filter(trial_agent=agent).values_list("would_be").annotate(cards=Count("*"))
    return Trial(agent, Counter({str(would_be): count for would_be, count in rows}))


def findings(agent: Agent, period: Period, most: int) -> list[Finding]:
    """Returns the commonest, each with its latest cards."""
    kind = [F(name) for name in _KIND]
    rows = period.summaries().filter(trial_agent=agent).exclude(would_be=Status.AUTO_CANDIDATE.value)
    ranked = rows.annotate(
        cards=Window(Count("*"), partition_by=kind), place=Window(RowNumber(), partition_by=kind, order_by="-submitted")
    )
    latest = ranked.filter(place__lte=EXAMPLES).order_by("-cards", *_KIND, "place")
    found: dict[tuple[str, str, str], Finding] = {}
    for tool, would_be, causes, cards, card_id in latest.values_list(*_KIND, "cards", "card")[: most * EXAMPLES]:
        new = Finding(tool, Status(would_be), [Cause(*each) for each in json.loads(causes)], cards)
        found.setdefault((tool, would_be, causes), new).examples.append(card_id)
    return list(found.values())[:most]
