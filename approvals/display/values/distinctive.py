"""Picks the values of a card that are worth looking for on other cards before it is erased."""

from collections.abc import Iterable, Iterator, Mapping
from heapq import nlargest
from itertools import islice
from typing import Any

from admission.base.reasons import clipped
from approvals.display.values import masks

MOST_VALUES = 20
_SHORTEST = 4
"""The length of a PIN. Anything shorter is on nearly every card."""


def search_terms(documents: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Maps each value to its field's name: whatever looks like a secret, and then the longest arguments."""
    secrets: dict[str, str] = {}
    arguments: dict[str, str] = {}
    for document in documents:
        for name, value in _leaves(document, ""):
            if len(secrets) < MOST_VALUES:
                for start, end in masks.find(value, name):
                    secrets.setdefault(value[start:end], name)
            if name.startswith("action.args.") and len(value.strip()) >= _SHORTEST:
                arguments.setdefault(value.strip(), name)
    longest = {value: arguments[value] for value in nlargest(MOST_VALUES, arguments, key=len)}
    chosen = islice((secrets | longest).items(), MOST_VALUES)
    return {value: clipped(name.removeprefix("action.args.")) for value, name in chosen}


def _leaves(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif not (value is None or isinstance(value, bool)):
        yield name, str(value)
