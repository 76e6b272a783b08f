"""The bound on the work that one card's expressions may cause. It counts steps, so every process answers alike."""

from dataclasses import dataclass, field
from typing import Any

from admission.base import limits
from admission.policy.conditions.errors import OverLimit


@dataclass
class Budget:
    """A step is about the time of one operator. Work that only the matrix can enlarge is free."""

    steps_left: int = limits.CONDITION_STEPS
    card_patterns: dict[str, Any] = field(default_factory=dict)
    """The regular expressions made from the card's own values, each of which is paid for once."""

    def spend(self, steps: int) -> None:
        if steps > self.steps_left:
            raise OverLimit(f"the card is too large to check within the budget of {limits.CONDITION_STEPS:,} steps")
        self.steps_left -= steps
