"""Turns the card ids and the dates that people type into searches into filters."""

import re
from uuid import UUID


def within(typed: str) -> str:
    """Extracts a card's id from typed text, which may be the address of any of its pages."""
    return re.split("[/?#]", typed.strip().rpartition("cards/")[2])[0]


def beginning_with(digits: str) -> tuple[UUID, UUID]:
    """Returns the lowest and the highest id with this prefix. Raises ValueError unless it is hexadecimal."""
    return UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
