"""Proposes catalogue entries for the tools that an agent called on trial."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db.models import Count

from admission.analysis import inference
from admission.base import jsontext, limits
from admission.policy.arguments.schemas import Schema
from admission.policy.matrix import Matrix
from approvals.models import Agent, Card, Content, Summary

MOST_CALLS = 2000
"""How many of a tool's latest calls are looked at."""
_MOST_TOOLS = 5000
_CHARACTERS_OF_A_TOOL = 4_000_000
_CHARACTERS_OF_ALL = 16_000_000
_READ_AT_ONCE = 25


@dataclass(frozen=True)
class Gap:
    """A tool of which the catalogue lacks the effect, the schema or both."""

    tool: str
    calls: int
    lacks_effect: bool
    lacks_schema: bool

    @property
    def pattern(self) -> str:
        # An agent chose this name, and one such as * must not catalogue every tool.
        return glob.escape(self.tool)


@dataclass(frozen=True)
class Proposal:
    gap: Gap
    schema: Schema | None
    """None if the catalogue has one, or if every call has been erased."""
    read: int
    """How many different calls the schema was inferred from."""


def gaps(agent: Agent, matrix: Matrix) -> list[Gap]:
    """Returns the most called first."""
    called = Summary.objects.filter(trial_agent=agent, card__is_erased=False).values_list("trial_tool")
    found = []
    for tool, calls in called.annotate(calls=Count("*")).order_by("-calls", "trial_tool")[:_MOST_TOOLS]:
        entries = [entry for pattern in matrix.patterns_for(str(tool)) for entry in matrix.tools[pattern]]
        # An effect under a condition counts: the admin has classified the tool, and left its other calls unknown.
        lacks_effect = not any(each.effect for each in entries)
        gap = Gap(str(tool), calls, lacks_effect, lacks_schema=all(each.args is None for each in entries))
        if (gap.lacks_effect or gap.lacks_schema) and len(gap.pattern) <= limits.NAME_LENGTH:
            found.append(gap)
    return found


def proposals(agent: Agent, wanted: Sequence[Gap]) -> Iterator[Proposal]:
    """Holds the calls of only one tool at a time."""
    characters = min(_CHARACTERS_OF_A_TOOL, _CHARACTERS_OF_ALL // max(len(wanted), 1))
    for gap in wanted:
        calls = list(_latest_calls(agent, gap.tool, characters)) if gap.lacks_schema else []
        yield Proposal(gap, inference.schema_of(calls) if calls else None, len(calls))


def _latest_calls(agent: Agent, tool: str, characters: int) -> Iterator[dict[str, Any]]:
    """Yields the arguments of each different call, newest first, until cards of that many characters are read."""
    cards = Card.objects.filter(agent=agent, tool=tool, is_erased=False, summary__trial_tool=tool)
    latest = cards.order_by("-created_at").values_list("action", "content")[:MOST_CALLS]
    content_ids = iter(dict(latest).values())
    while some := list(islice(content_ids, _READ_AT_ONCE)):
        for text in Content.objects.filter(pk__in=some, erased_by=None).order_by("-pk").values_list("text", flat=True):
            yield jsontext.loads_stored(text)["action"].get("args", {})
            if (characters := characters - len(text)) <= 0:
                return
