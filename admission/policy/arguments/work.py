"""Bounds the library's work on a call beforehand, since it cannot be interrupted. A step is a few microseconds."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any

from admission.base import limits
from admission.policy.arguments import keywords, schemas
from admission.policy.arguments.schemas import Schema

_REPEAT = re.compile(r"(\)?)\{(?:[0-9]*,)?([0-9]{1,9}),?\}")
_COMPARING = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "const")


def steps_for(schema: Schema, args: dict[str, Any]) -> int | None:
    """Returns the most steps that a check can take, or None if that is beyond the limit."""
    try:
        return _Work(schema).steps(schema, args)
    except (_TooMuchWork, RecursionError):
        return None


class _TooMuchWork(Exception):
    pass


class _Work:
    def __init__(self, root: Schema) -> None:
        self._known: dict[tuple[int, int], int] = {}
        self._sizes: dict[int, int] = {}
        self._referred_to = lru_cache(maxsize=None)(lambda reference: schemas.referred_to(reference, root))

    def steps(self, schema: Any, value: Any) -> int:
        """Counts each test that could be made. A schema that refers to itself can double them at each level."""
        if not isinstance(schema, dict):
            return 1
        if (key := (id(schema), id(value))) not in self._known:
            steps = self._own_steps(schema, value)
            # These keywords test the value against the schema's other parts once more.
            times = 2 if "unevaluatedProperties" in schema or "unevaluatedItems" in schema else 1
            for inner, item in self._tests(schema, value):
                if (steps := steps + times * self.steps(inner, item)) > limits.SCHEMA_STEPS:
                    break
            if steps > limits.SCHEMA_STEPS:
                raise _TooMuchWork
            self._known[key] = steps
        return self._known[key]

    def _own_steps(self, schema: Schema, value: Any) -> int:
        choices = len(schema.get("enum", ()))
        if isinstance(value, str):
            return 1 + choices // 50 + _searching(schema.get("pattern", ""), len(value))
        if isinstance(value, list):
            comparing = len(value) + self._size(value) // 5 if schema.get("uniqueItems") else 0
            return 1 + choices + len(value) // 500 + comparing
        if isinstance(value, dict):
            # The library builds an error for each name that is missing.
            needed = (schema.get("required", ()), *_needed_by(schema, value))
            missing = sum(name not in value for names in needed for name in names)
            searching = (_searching(each, sum(map(len, value))) for each in schema.get("patternProperties", ()))
            return 1 + choices + missing + sum(searching)
        if isinstance(value, int | Decimal):
            comparing = choices + sum(each in schema for each in _COMPARING) // 2 + 10 * ("multipleOf" in schema)
            return 1 + comparing * (1 + min(len(str(value)), limits.NUMBER_DIGITS) // 50)
        return 1

    def _size(self, value: Any) -> int:
        if not isinstance(value, dict | list):
            return 1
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


def _needed_by(schema: Schema, value: dict[str, Any]) -> Iterator[list[str]]:
    for keyword in ("dependentRequired", "dependencies"):
        yield from (names for name, names in schema.get(keyword, {}).items() if name in value and type(names) is list)


def _searching(pattern: str, length: int) -> int:
    """At worst, a search carries each state of the pattern through each character."""
    return length * _states(pattern) // 500


@lru_cache(maxsize=1024)
def _states(pattern: str) -> int:
    """Estimates the size of a pattern once its counted repeats, such as `{1,300}`, are written out."""
    repeats = [(bool(group), int(count)) for group, count in _REPEAT.findall(pattern)]
    written_out = 1 + len(pattern) + sum(count for is_of_group, count in repeats if not is_of_group)
    return written_out * max([1, *(count for is_of_group, count in repeats if is_of_group)])
