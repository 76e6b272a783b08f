"""Narrows the inbox to one agent, tool, environment or group."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from django.db.models import Exists, F, OuterRef, QuerySet

from approvals.core.identities import spelt_as_known
from approvals.models import Agent, Audience, Card


class Source(NamedTuple):
    """Where cards come from."""

    agent_id: int
    environment: str
    tool: str


@dataclass(frozen=True)
class Filters:
    """Each is a name, or empty for any."""

    agent: str = ""
    tool: str = ""
    environment: str = ""
    group: str = ""

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    def spelt_as(self, **known: Iterable[str]) -> Self:
        """Gives the named filters the spelling of a known name that differs only in case."""
        spelt = {name: spelt_as_known(self.given[name], each) for name, each in known.items() if name in self.given}
        return replace(self, **{name: value for name, value in spelt.items() if value})

    def allow(self, source: Source) -> bool:
        is_named = self.tool in ("", source.tool) and self.environment in ("", source.environment)
        return is_named and (not self.agent or source.agent_id in self._agent_ids)

    def by_source(self, cards: QuerySet[Card]) -> QuerySet[Card]:
        if self.agent:
            # The sum keeps SQLite off the indexes by agent, through which it would read all that the agent ever sent.
            cards = cards.alias(sender=F("agent_id") + 0).filter(sender__in=self._agent_ids)
        return cards.filter(**{name: value for name, value in self.given.items() if name in ("tool", "environment")})

    def by_group(self, cards: QuerySet[Card]) -> QuerySet[Card]:
        if not self.group:
            return cards
        return cards.filter(Exists(Audience.objects.filter(card=OuterRef("pk"), current=True, group=self.group)))

    @cached_property
    def _agent_ids(self) -> list[int]:
        return list(Agent.objects.filter(name__iexact=self.agent).values_list("id", flat=True))
