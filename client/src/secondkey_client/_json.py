"""JSON that says exactly what the caller's values say, or refuses them."""

import json
import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any


def snapshot(value: object, place: str, *, times: bool = False) -> Any:
    """A deep copy in plain types. `times` also takes a datetime or a timedelta, spelt as on a card."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        # Not str(value), which gives an enum member's name.
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            raise ValueError(f"{place} is not a finite number.")
        return float(value) if isinstance(value, float) else Decimal(value)
    if isinstance(value, Mapping):
        # JSON would turn the key 1 into "1", and the reviewer would see something other than what runs.
        if not all(isinstance(key, str) for key in value):
            raise TypeError(f"{place} has a key that is not text.")
        return {str.__str__(key): snapshot(item, f"{place}.{key}", times=times) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [snapshot(item, f"{place}[{index}]", times=times) for index, item in enumerate(value)]
    if times and isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{place} has no time zone.")
        return value.isoformat()
    if times and isinstance(value, timedelta):
        return value.total_seconds()
    raise TypeError(f"{place} is a {type(value).__name__}, which JSON cannot hold.")


def dumps(value: Any) -> str:
    """Writes a snapshot. The standard encoder cannot write a Decimal as a number."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def reads_as(own: Any, parsed: Any) -> bool:
    """Whether `parsed` is what the standard parser makes of a snapshot."""
    return json.dumps(json.loads(dumps(own)), sort_keys=True) == json.dumps(parsed, sort_keys=True)


def storable(text: str, most: int) -> str:
    """The text without what the server refuses (NUL, lone surrogates), cut to `most` characters."""
    return text[:most].encode(errors="replace").decode().replace("\x00", "?")
