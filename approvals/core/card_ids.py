"""Reads a card's id as people give it."""

import re
from uuid import UUID


def within(typed: str) -> str:
    """Of an address, the id alone: a browser shows it with a query, or with a page below the card's."""
    return re.split("[/?#]", typed.strip().rpartition("cards/")[2])[0]


def beginning_with(digits: str) -> tuple[UUID, UUID]:
    """The lowest and the highest such id. Raises ValueError unless the digits are hexadecimal."""
    return UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
