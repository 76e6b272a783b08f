"""Which arguments the catalogue's schemas list, and of which types."""

from collections import deque
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

from admission.base import patterns
from admission.policy.arguments import keywords, schemas
from admission.policy.arguments.schemas import Schema
from admission.policy.matrix import Matrix

ANY_TYPE = frozenset(schemas.TYPES)
MOST_PATHS = 1000
"""A few parts that refer to each other can describe millions of places."""
_JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    Decimal: "number",
    int: "integer",
    bool: "boolean",
    type(None): "null",
}

_Part = tuple[Any, Schema]
"""A schema, and the whole one in which its references are looked up."""


def properties(matrix: Matrix, tool_patterns: Iterable[str] | None) -> dict[tuple[str, ...], frozenset[str]]:
    """Maps the path of each argument that these tools' schemas list to its JSON types. No pattern means every tool.

    Outer arguments come first. One whose type no schema states has `ANY_TYPE`.
    """
    found: dict[tuple[str, ...], frozenset[str]] = {}
    top = Place.of_tools(matrix, Catalogue(matrix).patterns_among(tool_patterns))
    waiting: deque[tuple[tuple[str, ...], Place, frozenset[object]]] = deque([((), top, frozenset())])
    while waiting:
        path, place, outer = waiting.popleft()
        # A schema that holds itself would go on for ever.
        for name, inner in () if place.identity in outer else place.properties.items():
            if len(found) == MOST_PATHS:
                return found
            found[*path, name] = inner.types
            waiting.append(((*path, name), inner, outer | {place.identity}))
    return found


class Catalogue:
    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self.matched_by = matrix, patterns.NameIndex(matrix.tools).matching

    def patterns_among(self, tool_patterns: Iterable[str] | None) -> list[str]:
        """Returns the catalogue's patterns that match one of these, or that one of these matches."""
        pairs = ((self.matched_by(each), self._matrix.patterns_for(each)) for each in tool_patterns or ("*",))
        return list(dict.fromkeys(name for narrower, wider in pairs for name in (*narrower, *wider)))


class Place:
    """What some schemas say of one place in the arguments. It allows whatever any of their alternatives does."""

    def __init__(self, parts: Iterable[_Part]) -> None:
        self._own = list(parts)

    @classmethod
    def of_tools(cls, matrix: Matrix, catalogue_patterns: Iterable[str]) -> "Place":
        entries = (entry for pattern in catalogue_patterns for entry in matrix.tools[pattern])
        return cls((entry.args, entry.args) for entry in entries if entry.args)

    @cached_property
    def identity(self) -> object:
        return frozenset(id(part) for part, _root in self._parts if "properties" in part or "required" in part)

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset(name for part, _root in self._parts for name in _stated_types(part)) or ANY_TYPE

    @cached_property
    def properties(self) -> dict[str, "Place"]:
        """The listed properties, among which are those that are only named as required."""
        listed: dict[str, list[_Part]] = {}
        for part, root in self._parts:
            for name, inner in part.get("properties", {}).items():
                if inner is not False:
                    listed.setdefault(name, []).append((inner, root))
        for part, _root in self._parts:
            for name in _named(part):
                listed.setdefault(name, [])
        return {name: Place(parts) for name, parts in listed.items()}

    @cached_property
    def lists_properties(self) -> bool:
        return any(part.get("properties") or part.get("additionalProperties") is False for part, _root in self._parts)

    @cached_property
    def item(self) -> "Place":
        """Any item of the list that stands here."""
        keys = ("items", "prefixItems", "additionalItems")
        stated = ((part[key], root) for part, root in self._parts for key in keys if key in part)
        return Place((each, root) for inner, root in stated for each in (inner if isinstance(inner, list) else [inner]))

    def named(self, name: str) -> "Place | None":
        """Returns the place of a property, or None if the schemas list others and do not provide for this one."""
        if name in self.properties:
            return self.properties[name]
        others = [(inner, root) for part, root in self._parts for inner in _for_unlisted(part, name)]
        return Place(others) if others or not self.lists_properties else None

    @cached_property
    def _parts(self) -> list[tuple[Schema, Schema]]:
        """Every schema that can apply to the value here."""
        found: dict[int, tuple[Schema, Schema]] = {}
        waiting = deque(self._own)
        while waiting:
            part, root = waiting.popleft()
            if isinstance(part, dict) and id(part) not in found:
                found[id(part)] = part, root
                waiting += ((inner, root) for inner in schemas.in_place(part, root, leaving_out="not"))
        return list(found.values())


def _stated_types(part: Schema) -> list[str]:
    if "type" in part:
        return part["type"] if isinstance(part["type"], list) else [part["type"]]
    return [_JSON_TYPES[type(each)] for each in ([part["const"]] if "const" in part else part.get("enum", ()))]


def _named(part: Schema) -> Iterator[str]:
    yield from part.get("required", ())
    for keyword in ("dependentRequired", *keywords.MAPS_IN_PLACE):
        for name, needed in part.get(keyword, {}).items():
            yield from (name, *(needed if isinstance(needed, list) else ()))


def _for_unlisted(part: Schema, name: str) -> list[Any]:
    by_pattern = part.get("patternProperties", {}).items()
    matching = [inner for pattern, inner in by_pattern if schemas.validator({"pattern": pattern}).is_valid(name)]
    others = (part.get(keyword) for keyword in ("additionalProperties", "unevaluatedProperties"))
    return matching or [inner for inner in others if inner and isinstance(inner, dict)]
