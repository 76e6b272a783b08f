"""A past card, as a backtest is given it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from admission.analysis.backtest import Example, Outcome
from admission.analysis.given_facts import GivenFacts
from admission.card.document import Card
from admission.card.facts import Agent
from admission.policy.matrix import Matrix
from admission.state.events import Circumstances


@dataclass(frozen=True)
class PastAdmission:
    at: datetime
    read_card: Callable[[], Card]
    """Loads the revision that ran. Many cards may be waiting at once, and each may be a megabyte."""
    is_revised: bool
    """A later revision ran than the one that is routed again."""
    given_back_at: datetime | None = None
    read_facts: Callable[[], GivenFacts] = dict
    """Loads the facts on which it was admitted."""


@dataclass(frozen=True)
class PastCard:
    """A past card with its recorded route and decisions."""

    card: Card
    example: Example
    submitted_at: datetime
    """It is before `example.at` if the first revision was not complete."""
    circumstances: Circumstances
    recorded: Outcome
    """On trial, the route that the matrix gave it."""
    version: Callable[[], Matrix]
    """Loads the version of the matrix that routed it."""
    asked: bool
    """It was put to people, or would have been but for a trial."""
    covered: bool
    """A standing approval covered it."""
    approved: bool
    rejected: bool
    admission: PastAdmission | None
    left_unused: bool
    """Nothing ever stood in its way, and yet its agent did not run it."""
    read_facts: Callable[[], GivenFacts] = dict
    """Loads the facts by which it was routed."""

    @property
    def names(self) -> tuple[str, str, str]:
        return self.example.tool, self.example.environment, self.example.agent

    @property
    def agent(self) -> Agent:
        return Agent(self.example.agent, frozenset(self.circumstances.environments))
