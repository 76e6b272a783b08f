"""What the rules need to know of the world. The caller looks it up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum

from pydantic import BaseModel

MEMORY = timedelta(days=1)
"""How long a rejection, a hold or a success bears on the same action."""

Members = Mapping[str, frozenset[str]]
"""The usernames of the active people in each group."""


@dataclass(frozen=True)
class Agent:
    name: str
    environments: frozenset[str]
    owner: str | None = None

    @property
    def only_environment(self) -> str | None:
        return next(iter(self.environments)) if len(self.environments) == 1 else None


@dataclass(frozen=True)
class Pause:
    agent: str | None
    environment: str | None
    reason: str

    def covers(self, agent: str, environment: str | None) -> bool:
        return self.agent in (None, agent) and self.environment in (None, environment)


class ClaimKind(StrEnum):
    """Why one card stands in the way of others. Each is also the code of the reason."""

    EFFECT_UNKNOWN = "effect_unknown"
    TAKEN_OVER = "taken_over"
    IN_FLIGHT = "in_flight"


class Blocker(BaseModel, frozen=True):
    kind: ClaimKind
    card: str
    own: bool
    """It is a card of the same agent."""


class MarkKind(StrEnum):
    """What is remembered of an action."""

    REJECTED = "rejected"
    HELD = "held"
    SUCCEEDED = "succeeded"


class Earlier(BaseModel, frozen=True):
    card: str
    by: str | None = None
    reason: str = ""


class History(BaseModel, frozen=True):
    """What other cards mean for this one. Each routing is stored with the history that it used."""

    blockers: tuple[Blocker, ...] = ()
    earlier: dict[MarkKind, Earlier] = {}
    """The latest of each kind within `MEMORY`: a success by any agent, a rejection or a hold of this one."""
    failures: int = 0
    """How many of this agent's latest runs of the action failed in a row."""
    uses: dict[str, int] = {}
    """This agent's automatic admissions under each limited rule, within that rule's period."""


@dataclass(frozen=True)
class Facts:
    pauses: tuple[Pause, ...] = ()
    members: Members = field(default_factory=dict)
    history: History = field(default_factory=History)
