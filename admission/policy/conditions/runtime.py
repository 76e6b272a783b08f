"""The ways in which evaluating an expression fails. No message quotes a value from the card."""

from dataclasses import dataclass, field
from typing import Any

from admission.base import limits


class EvaluationError(Exception):
    """The message says why, for people."""


class NoValue(EvaluationError):
    """One part has no value. `&&` and `||` go on, because their other side may settle the answer without it."""


class OverLimit(EvaluationError):
    """The work would pass a limit, so the whole expression ends at once."""


class WrongType(Exception):
    """An operator met a type that it cannot take. The evaluator knows the operand's name, and writes the message."""

    def __init__(self, operand: int, actual: str, wanted: str) -> None:
        self.operand, self.actual, self.wanted = operand, actual, wanted


class TypesDiffer(Exception):
    """Two operands must have one type. The evaluator decides which of them to blame."""

    def __init__(self, left: str, right: str, *, inside: tuple[bool, bool] = (False, False)) -> None:
        self.types, self.inside = (left, right), inside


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
