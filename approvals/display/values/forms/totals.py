"""Sums a table's columns exactly, and finds the values that stand out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, localcontext
from statistics import median_low
from typing import Any

from admission.policy.show import Column, Form
from approvals.display.values import masks
from approvals.display.values.forms import money

_NAMES_NO_QUANTITY = re.compile(
    r"(?i:(?:\A|[^a-z])(?:id|no|nr|number|code|zip|year|phone|account|order|invoice|sku|at|date|time|timestamp))\Z"
    r"|[a-z](?:Id|ID|No|Number|Code|At)\Z"
)
_FEWEST_TO_COMPARE = 4
_TIMES_THE_MEDIAN = 3
_TIMES_THE_SPREAD = 10
_RARE = 10


@dataclass(frozen=True)
class Total:
    """Rows are counted from 0."""

    sum: Decimal
    numbers: dict[int, Decimal]
    largest: int
    median: Decimal
    outliers: list[int]
    """The furthest first."""
    left_out: list[int]
    """The rows that have something else than a number."""


def of(cells: Mapping[int, Any], name: str, column: Column) -> Total | None:
    """Returns the total of a column's cells, or None if they are no quantities."""
    is_money = column.form is Form.MONEY
    if (
        column.form is Form.DATE
        or masks.names_a_secret(name)
        or (not is_money and _NAMES_NO_QUANTITY.search(name[-20:]))
    ):
        return None
    numbers = {row: found for row, value in cells.items() if (found := money.number(value)) is not None}
    # Texts of digits alone are more often references than amounts.
    has_quantity = any(not isinstance(cells[row], str) or "." in cells[row] for row in numbers)
    if not numbers or not (is_money or (has_quantity and 2 * len(numbers) >= len(cells))):
        return None
    with localcontext(money.EXACT):
        median = median_low(numbers.values())
        largest = max(numbers, key=numbers.__getitem__)
        left_out = [row for row in cells if row not in numbers]
        return Total(sum(numbers.values(), Decimal(0)), numbers, largest, median, _outliers(numbers, median), left_out)


def _outliers(numbers: dict[int, Decimal], median: Decimal) -> list[int]:
    """Measures by medians, which an outlier cannot drag towards itself as it does a mean."""
    if len(numbers) < _FEWEST_TO_COMPARE:
        return []
    distances = {row: abs(each - median) for row, each in numbers.items()}
    bound = max(_TIMES_THE_SPREAD * median_low(distances.values()), (_TIMES_THE_MEDIAN - 1) * abs(median))
    found = {row for row, distance in distances.items() if distance > bound}
    if len(found) * _FEWEST_TO_COMPARE > len(numbers):
        # So many are a second kind of row, such as those with a fee. They are at most half, which ends this.
        others = {row: numbers[row] for row in found}
        found = set(_outliers(others, median_low(others.values())))
    negative = [row for row, each in numbers.items() if each < 0]
    if len(negative) * _RARE <= len(numbers):
        found.update(negative)
    return sorted(found, key=lambda row: (-distances[row], row))
