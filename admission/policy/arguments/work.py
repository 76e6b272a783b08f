"""Bounds the library's work on a call beforehand, since it cannot be interrupted. A step is a few microseconds."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any

from admission.base import limits
from admission.policy.arguments import exact, keywords, schemas
from admission.policy.arguments.schemas import Schema

_STEPS_WITH_ALL_ERRORS = 20_000
_REPEAT = re.compile(r"(\)?)\{(?:[0-9]*,)?([0-9]{1,9}),?\}")


def can_check(schema: Schema, args: Any) -> bool:
    return _Work(schema, limits.SCHEMA_STEPS, with_errors=False).suffices_for(args)


def can_list_faults(schema: Schema, args: Any) -> bool:
    """The library builds all errors before it returns any, and each holds a copy of its value."""
    return _Work(schema, _STEPS_WITH_ALL_ERRORS, with_errors=True).suffices_for(args)


class _TooMuchWork(Exception):
    pass


class _Work:
    def __init__(self, root: Schema, most_steps: int, *, with_errors: bool) -> None:
        self._root, self._most_steps, self._with_errors = root, most_steps, with_errors
        self._known: dict[tuple[int, int], int] = {}
        self._sizes: dict[int, int] = {}
        self._referred_to = lru_cache(maxsize=None)(lambda reference: schemas.referred_to(reference, root))

    def suffices_for(self, args: Any) -> bool:
        try:
            self._steps(self._root, args)
        except (_TooMuchWork, RecursionError):
            return False
        return True

    def _steps(self, schema: Any, value: Any) -> int:
        """Counts each test that could be made. A schema that refers to itself can double them at each level."""
        if not isinstance(schema, dict):
            return 1
        if (key := (id(schema), id(value))) not in self._known:
            steps = self._own_steps(schema, value)
            if self._with_errors:
                steps += (1 + _missing(schema, value)) * (self._size(value) // 25)
            # These keywords test the value against the schema's other parts once more.
            times = 2 if "unevaluatedProperties" in schema or "unevaluatedItems" in schema else 1
            for inner, item in self._tests(schema, value):
                if (steps := steps + times * self._steps(inner, item)) > self._most_steps:
                    break
            if steps > self._most_steps:
                raise _TooMuchWork
            self._known[key] = steps
        return self._known[key]

    def _own_steps(self, schema: Schema, value: Any) -> int:
        choices = len(schema.get("enum", ()))
        # Each of our own checks is handed a copy of the value.
        steps = 1 + sum(1 + self._size(value) // 5 for each in exact.KEYWORDS if each in schema)
        if isinstance(value, str):
            return steps + choices // 50 + _searching(schema.get("pattern", ""), len(value))
        if isinstance(value, list):
            return steps + choices + (len(value) if schema.get("uniqueItems") else len(value) // 500)
        if isinstance(value, dict):
            searching = (_searching(each, sum(map(len, value))) for each in schema.get("patternProperties", ()))
            return steps + choices + _missing(schema, value) + sum(searching)
        if isinstance(value, int | Decimal):
            return (steps + choices) * (1 + min(len(str(value)), limits.NUMBER_DIGITS) // 50)
        return steps

    def _size(self, value: Any) -> int:
        if not isinstance(value, dict | list):
            return 1 + len(value) // 200 if isinstance(value, str) else 1
        if id(value) not in self._sizes:
            self._sizes[id(value)] = 1 + sum(map(self._size, value.values() if isinstance(value, dict) else value))
        return self._sizes[id(value)]

    def _tests(self, schema: Schema, value: Any) -> Iterator[tuple[Any, Any]]:
        for keyword, inner in schema.items():
            if keyword == "$ref":
                yield self._referred_to(inner), value
            elif keyword in keywords.IN_PLACE:
                yield from zip(schemas.held_by(keyword, inner), repeat(value))
            elif isinstance(value, list) and keyword in (*keywords.FOR_ANY_ITEM, "prefixItems"):
                yield from zip(inner if isinstance(inner, list) else repeat(inner), value, strict=False)
            elif isinstance(value, dict) and keyword == "properties":
                names = inner if len(inner) < len(value) else value
                yield from ((inner[name], value[name]) for name in names if name in inner and name in value)
            elif isinstance(value, dict) and keyword == "patternProperties":
                yield from ((each, item) for each in inner.values() for item in value.values())
            elif isinstance(value, dict) and keyword in keywords.FOR_ANY_PROPERTY:
                yield from zip(repeat(inner), value if keyword == "propertyNames" else value.values())


def _missing(schema: Schema, value: Any) -> int:
    """Counts the required names that an object lacks. Each is an error of its own."""
    if not isinstance(value, dict):
        return 0
    needed = [schema.get("required", [])]
    for keyword in ("dependentRequired", "dependencies"):
        needed += (names for name, names in schema.get(keyword, {}).items() if name in value)
    return sum(name not in value for names in needed if isinstance(names, list) for name in names)


def _searching(pattern: str, length: int) -> int:
    """At worst, a search carries each state of the pattern through each character."""
    return length * _states(pattern) // 500


@lru_cache(maxsize=1024)
def _states(pattern: str) -> int:
    """Estimates the size of a pattern once its counted repeats, such as `{1,300}`, are written out."""
    repeats = [(bool(group), int(count)) for group, count in _REPEAT.findall(pattern)]
    written_out = 1 + len(pattern) + sum(count for is_of_group, count in repeats if not is_of_group)
    return written_out * max([1, *(count for is_of_group, count in repeats if is_of_group)])
