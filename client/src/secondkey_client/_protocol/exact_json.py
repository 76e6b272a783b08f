"""Reads and writes JSON without changing any value, and refuses values that JSON cannot hold exactly.

`decimal` is imported only once a value needs it, since most of a hook's calls have no numbers.
"""

import json
import math
import sys
from collections.abc import Mapping
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any

try:
    # As in the standard library's `random`: `hashlib` loads OpenSSL, which would add a twentieth to each hook's time.
    sha256 = import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:  # A Python can be built without its own hashes.
    from hashlib import sha256

MASK = "**********"
"""What a card shows in place of a secret."""


def snapshot(value: Any, place: str, *, times: bool = False) -> Any:
    """Returns a deep copy in plain types. Errors name `place`. `times` also accepts a datetime or a timedelta."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        # Not str(value), which gives an enum member's name.
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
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
    if isinstance(value, float) or _is_decimal(value):
        if not math.isfinite(value):
            raise ValueError(f"{place} is not a finite number.")
        return float(value) if isinstance(value, float) else import_module("decimal").Decimal(value)
    raise TypeError(f"{place} is a {type(value).__name__}, which JSON cannot hold.")


def dumps(value: Any) -> str:
    """Serializes a snapshot. The standard encoder cannot write a Decimal as a number."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return str(value) if _is_decimal(value) else json.dumps(value)


def loads(text: str | bytes, **options: Any) -> Any:
    """Parses JSON. A number that a float would round becomes a Decimal, so that it can be sent again as it came."""
    return json.loads(text, parse_float=_parse_float, **options)


def refuse_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that raises KeyError for a repeated key, whose other value might run unreviewed."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise KeyError(key)
        members[key] = value
    return members


def _parse_float(digits: str) -> Any:
    from decimal import Decimal

    number = Decimal(digits)
    return float(number) if Decimal(repr(float(number))) == number else number


def _is_decimal(value: object) -> bool:
    """Whether the value is a Decimal, of which there can be none before its module is loaded."""
    return "decimal" in sys.modules and isinstance(value, import_module("decimal").Decimal)


def canonical(value: Any) -> str:
    """Returns one text for all snapshots that the server considers equal: key order is ignored, and 1.0 equals 1."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{canonical(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, bool) or not (isinstance(value, int | float) or _is_decimal(value)):
        return json.dumps(value)
    from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

    exact = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
    return str(exact.normalize(Decimal(str(value)))) if value else "0"


def digest(value: Any) -> str:
    """Returns the SHA-256 of a snapshot's canonical text, in hex."""
    return str(sha256(canonical(value).encode()).hexdigest())


def same_json(own: Any, parsed: Any) -> bool:
    return canonical(own) == canonical(parsed)


def storable(text: str, max_length: int) -> str:
    """Replaces what the server refuses (NUL, lone surrogates), and cuts the text to `max_length` characters."""
    return text[:max_length].encode(errors="replace").decode().replace("\x00", "?")
