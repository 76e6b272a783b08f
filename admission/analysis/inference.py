"""Infers a JSON Schema from the arguments of some calls, so that each of those calls fits it.

Invariant: the schema holds no value from a call. It holds a key only if the key is taken for a name, and not for data.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from admission.base import limits
from admission.policy.arguments.schemas import TYPES, Schema

DEEPEST = 6
MOST_PARTS = 400
MOST_NAMES = 64
# Words, with at most a short number in them as in `oauth2_token` or `sha256`. An id, an address or a path is no name.
_NAME = re.compile(r"-{0,2}[^\W\d](?:[^\W\d]|-)*(?:(?<![_-])(?:[0-9]{1,2}|256|384|512)(?:[^\W\d]|-)*)?")
_LONGEST_NAME = 40
_FEWEST_TO_DOUBT = 3
_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


def schema_of(calls: Sequence[dict[str, Any]]) -> Schema:
    """Pass each different call once, since a key that recurs is more readily taken for a name."""
    depth = min(map(_checkable_depth, calls), default=0)
    return {"type": "object"} | (_of_objects(calls, depth, MOST_PARTS, are_arguments=True) if depth else {})


def _of_values(values: Sequence[Any], depth: int, room: int) -> Schema:
    """`room` is how many more schemas may stand inside this one."""
    found = {_type_of(each) for each in values}
    types = [name for name in TYPES if name in found]
    if types == ["null"]:
        # It stood for a value that was not given, which says nothing of the value's type.
        return {}
    schema: Schema = {"type": types[0] if len(types) == 1 else types}
    objects = [each for each in values if isinstance(each, dict)]
    items = [item for each in values if isinstance(each, list) for item in each]
    room = room // 2 if objects and items else room
    if depth and room and objects:
        schema |= _of_objects(objects, depth, room, are_arguments=False)
    if depth and room and items:
        schema["items"] = _of_values(items, depth - 1, room - 1)
    return schema


def _of_objects(objects: Sequence[dict[str, Any]], depth: int, room: int, *, are_arguments: bool) -> Schema:
    by_key: dict[str, list[Any]] = defaultdict(list)
    for each in objects:
        for key, value in each.items():
            by_key[key].append(value)
    names = (_argument_names if are_arguments else _nested_names)(by_key, len(objects))
    if len(names) > min(room, MOST_NAMES) or not names:
        values = [value for each in by_key.values() for value in each]
        # Where the keys are data, their values are alike. Other arguments may well be of another type.
        is_map = values and not are_arguments and not any(map(_is_name, by_key))
        return {"additionalProperties": _of_values(values, depth - 1, room - 1)} if is_map else {}
    nesting = sum(any(isinstance(each, dict | list) for each in by_key[name]) for name in names)
    share = (room - len(names)) // max(nesting, 1)
    required = [name for name in names if len(by_key[name]) == len(objects)]
    properties = {name: _of_values(by_key[name], depth - 1, share) for name in names}
    return ({"required": required} if required else {}) | {"properties": properties}


def _argument_names(by_key: dict[str, list[Any]], calls: int) -> list[str]:
    """A tool's own arguments have names, unless nearly every call brings new ones."""
    names = [key for key in by_key if _is_name(key)]
    recurring = [name for name in names if len(by_key[name]) > 1]
    come_and_go = calls >= _FEWEST_TO_DOUBT and len(by_key) - len(recurring) >= calls
    return recurring if come_and_go else names


def _nested_names(by_key: dict[str, list[Any]], objects: int) -> list[str]:
    """`{"ada": 5}` and `{"size": 5}` look alike, so this takes more than spelling: a key that every object has."""
    if not all(map(_is_name, by_key)):
        return []
    if objects == 1:
        types = {_type_of(value) for [value] in by_key.values() if value is not None}
        return list(by_key) if len(types) > 1 else []
    has_constant_key = any(len(values) == objects for values in by_key.values())
    return [key for key, values in by_key.items() if len(values) > 1] if has_constant_key else []


def _is_name(key: str) -> bool:
    return len(key) <= _LONGEST_NAME and _NAME.fullmatch(key) is not None


def _type_of(value: Any) -> str:
    # Never `integer`: that some amounts were whole is no reason to block 12.50.
    return _TYPE_NAMES.get(type(value), "number")


def _checkable_depth(args: dict[str, Any]) -> int:
    """How many levels of this call a schema may describe. With more, the call would be too large to check."""
    level: list[Any] = [args]
    steps = 0
    for depth in range(DEEPEST):
        level = [inner for each in level for inner in _inside(each)]
        if (steps := steps + len(level)) > limits.SCHEMA_STEPS // 2:
            return depth
    return DEEPEST


def _inside(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
