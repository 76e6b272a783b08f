"""Helpers for a matrix as its file spells it, where every scalar is text except in schemas and tests' cards."""

import re
from typing import Any

from admission.analysis.validation import is_data
from admission.base import jsontext
from admission.base.errors import Path

_BARE = re.compile(r"true|false|(0|[1-9][0-9]{0,39})(\.[0-9]{1,40})?")


def as_list(value: Any) -> list[Any]:
    """Returns the value as a list. The file may give one item in place of a list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def same(one: Any, other: Any) -> bool:
    """Compares like `==`, except that 1 and true differ, as they do in a schema and in a test's arguments."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def as_read(value: Any, path: Path = ()) -> Any:
    """Returns the value as the matrix's reader would give it, if it were written at this path."""
    if isinstance(value, dict):
        return {key: as_read(item, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [as_read(item, (*path, index)) for index, item in enumerate(value)]
    return value if value is None or isinstance(value, str) or is_data(path) else jsontext.dumps(value)


def unquoted(value: Any, path: Path = ()) -> Any:
    """Turns '2' into 2 wherever both read the same, so that a count or an amount is written without quotes."""
    if isinstance(value, dict):
        return {key: unquoted(item, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [unquoted(item, (*path, index)) for index, item in enumerate(value)]
    if not (isinstance(value, str) and _BARE.fullmatch(value)) or is_data(path):
        return value
    # A very small fraction would be written with an exponent.
    return bare if jsontext.dumps(bare := jsontext.loads_stored(value)) == value else value
