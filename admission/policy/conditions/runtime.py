"""The errors and the step limit of an evaluation. No error message quotes a value from the card."""

from dataclasses import dataclass, field
from typing import Any

from admission.base import limits
from admission.base.reasons import clipped


class EvaluationError(Exception):
    """An expression failed. The message is for people."""


class NoValue(EvaluationError):
    """A subexpression has no value. `&&` and `||` go on, because their other side may decide the answer alone."""


class NoFacts(NoValue):
    """The expression reads a lookup that has given no facts."""

    def __init__(self, lookup: str) -> None:
        super().__init__(f"facts.{clipped(lookup)} is missing")
        self.lookup = lookup


class OverLimit(EvaluationError):
    """The work would pass a limit, so the whole expression ends at once."""


class WrongType(Exception):
    """An operand has a type that its operator cannot take. The evaluator knows its name, and writes the message."""

    def __init__(self, operand: int, actual: str, wanted: str) -> None:
        self.operand, self.actual, self.wanted = operand, actual, wanted


class TypesDiffer(Exception):
    """Two operands that must have the same type do not. The evaluator decides which one to blame."""

    def __init__(self, left: str, right: str, *, inside: tuple[bool, bool] = (False, False)) -> None:
        self.types, self.inside = (left, right), inside


@dataclass
class StepLimit:
    """Bounds the work that one card's expressions may cause. It counts steps, so that every process answers alike.

    A step is about the time of one operator. Work that only the matrix can enlarge is free.
    """

    steps_left: int = limits.CONDITION_STEPS
    card_patterns: dict[str, Any] = field(default_factory=dict)
    """The regular expressions made from the card's own values, each of which is paid for once."""

    def spend(self, steps: int) -> None:
        if steps > self.steps_left:
            raise OverLimit(f"the card is too large to check within the limit of {limits.CONDITION_STEPS:,} steps")
        self.steps_left -= steps
