"""What the engine asks a card's sources, and what comes back. The calls are made between two transactions."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from admission.policy.lookups import Fetch


@dataclass(frozen=True)
class ReadingPlan:
    environment: str
    fetches: tuple[Fetch, ...]
    began_at: datetime
    last_admitted: Mapping[str, str] | None = None
    """The card that was last admitted at each address, if it is known that no card was running there at `began_at`."""


@dataclass(frozen=True)
class SourceAnswer:
    facts: Any = None
    failure: str | None = None
    """Why there are no facts, as a sentence that is marked for translation. It quotes nothing of the answer."""


@dataclass(frozen=True)
class Reading:
    plan: ReadingPlan
    answers: Mapping[str, SourceAnswer]
    """One for each fetch of the plan, by its name."""

    def answer_to(self, fetch: Fetch) -> SourceAnswer | None:
        """It is None if the card or the matrix has changed since, so that something else was read."""
        was_read = any((each.name, each.identity) == (fetch.name, fetch.identity) for each in self.plan.fetches)
        return self.answers[fetch.name] if was_read else None
