"""Exact decimal amounts, as budgets count them. Python's default context would round to 28 digits."""

import math
import re
from collections.abc import Iterable
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import reduce

from admission.base.reasons import phrase

ZERO = Decimal(0)
PLACES = 40
"""An amount is rounded up beyond so many decimal places, since a third has no end."""
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_WRITTEN = re.compile(rf"[0-9]{{1,{PLACES}}}(\.[0-9]{{1,{PLACES}}})?")


def parse(value: object) -> Decimal:
    """Reads an amount that an admin wrote. A comma is refused, since it means a fraction to some and not to others."""
    text = f"{value:f}" if isinstance(value, Decimal) and abs(value.adjusted()) <= PLACES else str(value).strip()
    if not _WRITTEN.fullmatch(text):
        raise ValueError(phrase("Write a number of zero or more, such as 2000 or 19.99, with no comma or unit."))
    return Decimal(text)


def rounded_up(number: int | Decimal | Fraction) -> Decimal:
    if isinstance(number, int):
        return Decimal(number)
    scaled = math.ceil(Fraction(number) * 10**PLACES)
    return Decimal(format_amount(_EXACT.scaleb(Decimal(scaled), -PLACES)))


def total(amounts: Iterable[Decimal]) -> Decimal:
    return reduce(_EXACT.add, amounts, ZERO)


def difference(amount: Decimal, less: Decimal) -> Decimal:
    return _EXACT.subtract(amount, less)


def share(amount: Decimal, part: Decimal) -> Decimal:
    return _EXACT.multiply(amount, part)


def format_amount(amount: Decimal) -> str:
    """Writes every digit, with no exponent and no trailing zero."""
    return f"{_EXACT.normalize(amount):f}" if amount else "0"
