"""Converts between a tool's JSON Schema and the form's rows, one for each argument."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from admission.base import jsontext
from admission.policy.arguments.keywords import ANNOTATIONS
from admission.policy.arguments.schemas import TYPES, Schema

LOWER, UPPER = ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")
_AS_IF_ABSENT: Schema = {"required": [], "properties": {}, "additionalProperties": True}


@dataclass(frozen=True)
class Row:
    name: str
    type: str = ""
    is_required: bool = False
    bounds: dict[str, int | Decimal] = field(default_factory=dict)
    """By keyword, such as `exclusiveMinimum`."""
    allowed: list[Any] = field(default_factory=list)
    former_name: str | None = None
    """Its name in the schema that it was read from."""


def read(schema: Schema) -> list[Row] | None:
    """Returns the rows that give this schema, or None if there are none."""
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not all(isinstance(each, dict) for each in properties.values()):
        return None
    names = properties if properties.keys() >= set(required) else dict.fromkeys([*required, *properties])
    rows = [_row(name, properties.get(name, {}), name in required) for name in names]
    again = written(rows, schema, refuses_others=refuses_others(schema))
    return rows if _meaning(again) == _meaning(schema) else None


def refuses_others(schema: Schema) -> bool:
    return schema.get("additionalProperties") is False


def written(rows: list[Row], old: Schema, *, refuses_others: bool) -> Schema:
    """Returns the schema of these rows, with the annotations and the order of the one that they were read from."""
    old_properties = old.get("properties", {})
    properties = {}
    for row in rows:
        part = _given(type=row.type, **row.bounds, enum=row.allowed) | _annotations(
            old_properties.get(row.former_name, {})
        )
        # Being required already names it, unless others are refused.
        if part or refuses_others or not row.is_required or row.former_name in old_properties:
            properties[row.name] = part
    places = {name: at for at, name in enumerate(old.get("required", []))}
    required = sorted(
        (row for row in rows if row.is_required), key=lambda row: places.get(row.former_name, len(places))
    )
    schema = _given(required=[row.name for row in required], properties=properties) | _annotations(old)
    schema |= {"additionalProperties": False} if refuses_others else {}
    return {"type": "object"} | schema if schema and (not old or "type" in old) else schema


def _row(name: str, part: Schema, is_required: bool) -> Row:
    kind = part["type"] if part.get("type") in TYPES else ""
    keywords = [next((each for each in side if each in part), None) for side in (LOWER, UPPER)]
    # In draft 4, an exclusive bound is true or false.
    bounds = {each: part[each] for each in keywords if each and not isinstance(part[each], bool)}
    return Row(name, kind, is_required, bounds, part.get("enum", []), former_name=name)


def _given(**keywords: Any) -> Schema:
    return {keyword: value for keyword, value in keywords.items() if value not in ("", [], {})}


def _annotations(part: Schema) -> Schema:
    """These refuse no call. The rows do not show them, and carry them along."""
    return {keyword: value for keyword, value in part.items() if keyword in ANNOTATIONS}


def _meaning(schema: Schema) -> str:
    return jsontext.canonical({"type": "object"} | _AS_IF_ABSENT | schema)
