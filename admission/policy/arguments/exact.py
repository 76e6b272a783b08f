"""Our own checks for the keywords that the library gets wrong for some decimals.

It takes 49.99999999999999999 for at least 50.0, and 1.00000000000000000001 for a multiple of 1. Its `uniqueItems` takes
quadratic time for decimals that lie close together.
"""

import operator
from collections.abc import Callable
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from admission.base import jsontext

_EVERY_DIGIT = Context(prec=MAX_PREC)
_NUMBER_TESTS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
    "multipleOf": lambda number, unit: not number or not _EVERY_DIGIT.remainder(number, unit),
}
BOUND_MADE_EXCLUSIVE = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
"""In draft 4 these keywords are true or false, and the bound stands beside them."""


class _NumberTest:
    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        keyword = str(schema_path[-1])
        self._test = _NUMBER_TESTS[keyword]
        self._bound = _number(parent_schema.get(BOUND_MADE_EXCLUSIVE[keyword]) if value is True else value)

    def validate(self, instance: Any) -> None:
        number = _number(instance)
        if self._bound is not None and number is not None and not self._test(number, self._bound):
            raise ValueError("The number does not fit")


class _UniqueItems:
    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self._is_on = value is True

    def validate(self, instance: Any) -> None:
        if self._is_on and isinstance(instance, list) and len(set(map(jsontext.canonical, instance))) < len(instance):
            raise ValueError("An item is repeated")


def _number(value: Any) -> Decimal | None:
    # The library hands over a float where its shortest spelling is the number as written.
    return Decimal(str(value)) if type(value) in (int, float, Decimal) else None


KEYWORDS: dict[str, Any] = {"uniqueItems": _UniqueItems, **dict.fromkeys(_NUMBER_TESTS, _NumberTest)}
