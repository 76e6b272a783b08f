"""Converts a function's arguments to the JSON that a card shows. A value that cannot be shown whole is refused."""

import dataclasses
import re
from collections import deque
from collections.abc import Iterator, Mapping, Set
from datetime import date, time, timedelta
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from secondkey_client._protocol.exact_json import MASK, canonical, dumps, snapshot

# Not any type with a text of its own: that of an array, for one, leaves the middle out.
_WHOLE_AS_TEXT = (PurePath, UUID, Fraction, complex, ZoneInfo, IPv4Address, IPv4Network, IPv6Address, IPv6Network)


def to_card_args(args: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a snapshot. Raises TypeError or ValueError with the place of a value that no card can show."""
    return _entries(args, "args")


def is_plain(value: Any) -> bool:
    """Whether a card shows the value as it is, so that a reviewer's edit can take its place."""
    if isinstance(value, Mapping):
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return _fields(value) is None and not isinstance(value, Enum | Set | deque) and _simple(value, "args") is value


def _value(value: Any, place: str) -> Any:
    if isinstance(value, Iterator):
        raise TypeError(f"{place} is an iterator, and reading it would leave it empty for the tool. Use a list.")
    if isinstance(value, Enum):
        return _value(value.value, place)
    if getattr(type(value), "__pydantic_root_model__", False):
        return _value(value.root, place)
    if (fields := value if isinstance(value, Mapping) else _fields(value)) is not None:
        return _entries(fields, place)
    if isinstance(value, list | tuple | deque | Set):
        items = [_value(item, f"{place}[{index}]") for index, item in enumerate(value)]
        # A set's order differs between processes, and a resumed call must find its card.
        return sorted(items, key=canonical) if isinstance(value, Set) else items
    return snapshot(_simple(value, place), place)


def _entries(mapping: Mapping[Any, Any], place: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, item in mapping.items():
        name = shown if isinstance(shown := _value(key, f"A key of {place}"), str) else dumps(shown)
        if name in entries:
            raise ValueError(f"{place} has two keys that would both be shown as {dumps(name)}.")
        entries[name] = _value(item, f"{place}.{name}")
    return entries


def _fields(value: Any) -> dict[str, Any] | None:
    """Reads a model's or dataclass's fields one by one, since its serializer may omit or change what the tool gets."""
    kind = type(value)
    if hasattr(kind, "model_fields"):
        return {name: getattr(value, name) for name in kind.model_fields} | (value.model_extra or {})
    if hasattr(kind, "__fields_set__"):  # A model of Pydantic 1, which LangChain still takes.
        return dict(vars(value))
    if dataclasses.is_dataclass(kind):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(kind)}
    return None


def _simple(value: Any, place: str) -> Any:
    kind = type(value)
    if hasattr(kind, "get_secret_value"):
        return MASK
    # Pydantic's URLs and addresses, known without importing it.
    if isinstance(value, _WHOLE_AS_TEXT) or hasattr(kind, "unicode_string") or kind.__module__ == "pydantic.networks":
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, re.Pattern):
        return _simple(value.pattern, place)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeError:
            raise ValueError(f"{place} holds bytes that are not UTF-8 text.") from None
    return value
