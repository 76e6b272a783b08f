"""Reads a card's id as people give it."""

import re


def within(typed: str) -> str:
    """Of an address, the id alone: a browser shows it with a query, or with a page below the card's."""
    return re.split("[/?#]", typed.strip().rpartition("cards/")[2])[0]
