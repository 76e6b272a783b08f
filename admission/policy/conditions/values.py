"""The types of values, and how two values compare. Values of different types do not compare at all."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Context, Decimal, DecimalException, Overflow, Rounded, Subnormal
from fractions import Fraction
from typing import Any

from admission.base import limits
from admission.policy.conditions.runtime import NoValue, OverLimit, StepLimit, TypesDiffer, WrongType

Number = int | Decimal | Fraction


class _LiteralNull:
    """A `null` that is written in the expression. Unlike one from the card, it compares with every type."""


@dataclass(frozen=True)
class TypeName:
    name: str


LITERAL_NULL = _LiteralNull()

# These complete a message such as "amount is text, not a number".
NUMBER, TEXT, BOOLEAN, NULL, LIST, MAP = "a number", "text", "true or false", "null", "a list", "an object"
BYTES, TIME, DURATION, TYPE = "bytes", "a time", "a duration", "a type"
TYPES: dict[type, str] = {
    int: NUMBER,
    float: NUMBER,
    Decimal: NUMBER,
    Fraction: NUMBER,
    str: TEXT,
    bool: BOOLEAN,
    type(None): NULL,
    _LiteralNull: NULL,
    list: LIST,
    tuple: LIST,
    dict: MAP,
    bytes: BYTES,
    datetime: TIME,
    timedelta: DURATION,
    TypeName: TYPE,
}
CEL_NAMES = {
    TEXT: "string",
    BOOLEAN: "bool",
    NULL: "null_type",
    LIST: "list",
    MAP: "map",
    BYTES: "bytes",
    TIME: "google.protobuf.Timestamp",
    DURATION: "google.protobuf.Duration",
    TYPE: "type",
}
TYPE_NAMES = {name: name for name in (*CEL_NAMES.values(), "int", "double", "dyn")} | {"uint": "int"}

_ORDERED = frozenset({NUMBER, TEXT, BOOLEAN, BYTES, TIME, DURATION})
_NUMERIC_TEXT = re.compile(r"\s*+[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?\s*+", re.ASCII)
_MOST_BITS = (10**limits.NUMBER_DIGITS).bit_length()
_WITHIN_LIMIT = Context(
    prec=limits.NUMBER_DIGITS,
    Emax=limits.NUMBER_DIGITS,
    Emin=-limits.NUMBER_DIGITS,
    traps=[Rounded, Overflow, Subnormal],
)
_TOO_LONG = f"a number has more than the limit of {limits.NUMBER_DIGITS:,} digits"
_NUMBERS_AS_TEXT = "two numbers were sent as text"


def type_of(value: object) -> str:
    return TYPES.get(type(value)) or next(name for kind, name in TYPES.items() if isinstance(value, kind))


def require(operand: int, value: object, *wanted: str) -> str:
    if (actual := type_of(value)) not in wanted:
        raise WrongType(operand, actual, " or ".join(wanted))
    return actual


def bounded(number: Number | float) -> Number:
    """Returns the number, or raises OverLimit if it is so long that computing with it would be slow."""
    if isinstance(number, float):
        number = Decimal(repr(number))
    if isinstance(number, Decimal):
        try:
            return _WITHIN_LIMIT.plus(number)
        except DecimalException:
            raise OverLimit(_TOO_LONG) from None
    if max(number.numerator.bit_length(), number.denominator.bit_length()) > _MOST_BITS:
        raise OverLimit(_TOO_LONG)
    return number


def parse_number(text: str, step_limit: StepLimit) -> Number | None:
    """Returns the number that a text contains, or None."""
    step_limit.spend(1 + len(text) // 100)
    if not _NUMERIC_TEXT.fullmatch(text):
        return None
    try:
        return bounded(Decimal(text))
    except (DecimalException, OverLimit):  # A hash such as "12e45678" is a text like any other.
        return None


def refuse_numeric_texts(left: str, right: str, step_limit: StepLimit) -> None:
    if parse_number(left, step_limit) is not None and parse_number(right, step_limit) is not None:
        raise NoValue(_NUMBERS_AS_TEXT)


class Comparer:
    """Compares the two operands of one operator."""

    def __init__(self, step_limit: StepLimit, *, agent_sets_both_types: bool) -> None:
        self._step_limit = step_limit
        self._agent_sets_both_types = agent_sets_both_types

    def in_order(self, test: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
        actual, other = type_of(left), type_of(right)
        if actual != other:
            raise TypesDiffer(actual, other)
        if actual not in _ORDERED:
            raise WrongType(0, actual, f"{NUMBER} or {TEXT}")
        return self._scalars(test, actual, left, right)

    def equal(self, left: Any, right: Any, inside: tuple[bool, bool] = (False, False)) -> bool:
        actual, other = type_of(left), type_of(right)
        if actual != other:
            if left is LITERAL_NULL or right is LITERAL_NULL:
                return False
            raise TypesDiffer(actual, other, inside=inside)
        if actual == LIST:
            return len(left) == len(right) and not self._any(zip(left, right, strict=True), False, (True, True))
        if actual == MAP:
            self._step_limit.spend(len(left) // 10)
            pairs = ((item, right[key]) for key, item in left.items())
            return left.keys() == right.keys() and not self._any(pairs, False, (True, True))
        return actual == NULL or self._scalars(operator.eq, actual, left, right)

    def contains(self, item: Any, collection: Any) -> bool:
        """Evaluates `item in collection`, which is `==` with each item or key, joined by `||`."""
        if require(1, collection, LIST, MAP) == MAP and isinstance(item, str) and item in collection:
            return True
        return self._any(((item, other) for other in collection), True, (False, True))

    def _any(self, pairs: Iterable[tuple[Any, Any]], wanted: bool, inside: tuple[bool, bool]) -> bool:
        """Whether `equal` gives `wanted` for any pair. One such pair decides it, whatever the others' types."""
        first_error = None
        for left, right in pairs:
            self._step_limit.spend(2)
            try:
                if self.equal(left, right, inside) is wanted:
                    return True
            except (TypesDiffer, NoValue) as error:
                self._step_limit.spend(4)
                first_error = first_error or error
        if first_error:
            raise first_error
        return False

    def _scalars(self, test: Callable[[Any, Any], bool], actual: str, left: Any, right: Any) -> bool:
        if actual == NUMBER:
            return test(bounded(left), bounded(right))
        if actual in (TEXT, BYTES):
            self._step_limit.spend(min(len(left), len(right)) // 500)
        answer = test(left, right)
        if actual == TEXT and self._agent_sets_both_types:
            # With both sent as text, no types differ, yet "1000" is less than "900", and "1.0" is not "1".
            first = parse_number(left, self._step_limit)
            second = None if first is None else parse_number(right, self._step_limit)
            if second is not None and test(first, second) is not answer:
                raise NoValue(_NUMBERS_AS_TEXT)
        return answer
