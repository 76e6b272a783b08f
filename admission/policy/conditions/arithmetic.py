"""Exact arithmetic. Whole and fractional numbers are one type, and nothing is rounded or truncated."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from admission.policy.conditions import library, values
from admission.policy.conditions.runtime import NoValue, StepLimit, TypesDiffer
from admission.policy.conditions.values import BYTES, DURATION, LIST, NUMBER, TEXT, TIME, bounded, require, type_of


def _remainder(left: Fraction, right: Fraction) -> Fraction:
    """Returns the remainder with the sign of `left`, as CEL does."""
    return left - right * math.trunc(left / right)


OPERATORS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "_+_": operator.add,
    "_-_": operator.sub,
    "_*_": operator.mul,
    "_/_": operator.truediv,
    "_%_": _remainder,
}


def calculate(name: str, left: Any, right: Any, step_limit: StepLimit) -> Any:
    actual, other = type_of(left), type_of(right)
    if name in ("_+_", "_-_") and {actual, other} <= {TIME, DURATION}:
        step_limit.spend(30)
        if (result := library.evaluate(f"a {name[1]} b", [left, right])) is None:
            raise NoValue("a time cannot be calculated")
        return result
    if name == "_+_" and actual != other:
        raise TypesDiffer(actual, other)
    if name == "_+_" and actual in (TEXT, BYTES, LIST):
        step_limit.spend((len(left) + len(right)) // 20)
        return [*left, *right] if actual == LIST else left + right
    require(0, left, NUMBER)
    require(1, right, NUMBER)
    try:
        return bounded(OPERATORS[name](exact(left, step_limit), exact(right, step_limit)))
    except ZeroDivisionError:
        raise NoValue("it divides by zero") from None


def exact(number: values.Number, step_limit: StepLimit) -> Fraction:
    fraction = Fraction(bounded(number))
    step_limit.spend(4 + (fraction.numerator.bit_length() + fraction.denominator.bit_length()) // 32)
    return fraction
