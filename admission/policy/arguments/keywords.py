"""The keywords of JSON Schema. The library silently ignores any other word, and so lets every value through."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import jsonschema_rs

from admission.base.reasons import clipped, gettext_noop as _

ONE_IN_PLACE = ("not", "if", "then", "else")
LISTS_IN_PLACE = ("allOf", "anyOf", "oneOf")
MAPS_IN_PLACE = ("dependentSchemas", "dependencies")
IN_PLACE = frozenset({*ONE_IN_PLACE, *LISTS_IN_PLACE, *MAPS_IN_PLACE})
"""These keywords hold schemas for the same value as the schema that they stand in."""
FOR_ANY_ITEM = ("items", "additionalItems", "contains", "unevaluatedItems")
FOR_ANY_PROPERTY = ("additionalProperties", "unevaluatedProperties", "propertyNames")
DEFINITIONS = ("$defs", "definitions")
WITH_NAMED_SCHEMAS = ("properties", "patternProperties", *DEFINITIONS, *MAPS_IN_PLACE)
WITH_SCHEMAS = (*ONE_IN_PLACE, *LISTS_IN_PLACE, *FOR_ANY_ITEM, *FOR_ANY_PROPERTY, "prefixItems", "contentSchema")

ANNOTATIONS = frozenset(
    {"$schema", "$id", "$comment", "$anchor", "title", "description", "default", "examples", "example"}
    | {"deprecated", "readOnly", "writeOnly", "contentEncoding", "contentMediaType", "contentSchema"}
)
"""The keywords that ask nothing of a value."""
KNOWN = frozenset(
    {*ANNOTATIONS, *WITH_NAMED_SCHEMAS, *WITH_SCHEMAS, "$ref", "type", "enum", "const", "required"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "dependentRequired"}
    | {"minLength", "maxLength", "pattern", "format", "minProperties", "maxProperties"}
    | {"minItems", "maxItems", "uniqueItems", "minContains", "maxContains"}
)
_CHECKING = {each.lower(): each for each in KNOWN - ANNOTATIONS}

_SINCE_2020 = frozenset({"prefixItems"})
_SINCE_2019 = _SINCE_2020 | {"dependentRequired", "dependentSchemas", "minContains", "maxContains"}
_SINCE_2019 |= {"unevaluatedProperties", "unevaluatedItems"}
_SINCE_7 = _SINCE_2019 | {"if", "then", "else"}
_LATEST = "2020-12"
_LACKING_IN = {
    _LATEST: frozenset({"additionalItems"}),
    "2019-09": _SINCE_2020,
    "draft-07": _SINCE_2019,
    "draft-06": _SINCE_7,
    "draft-04": _SINCE_7 | {"const", "contains", "propertyNames"},
}


@lru_cache(maxsize=1024)
def meant_by(word: str) -> str | None:
    """Returns the keyword of which this word is a near miss, if a check would be lost by that."""
    if not _is_unknown(word):
        return None
    found = get_close_matches(clipped(word).lower(), _CHECKING, n=1, cutoff=0.8)
    return _CHECKING[found[0]] if found else None


def draft_of(root: dict[str, Any]) -> str:
    return next((each for each in _LACKING_IN if each in str(root.get("$schema", ""))), _LATEST)


def is_lacking_in(draft: str, word: str) -> bool:
    return word in _LACKING_IN[draft]


def ignored(part: dict[str, Any], root: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yields the text of a warning, and the word that it is about, for whatever checks nothing in this part."""
    is_only_a_reference = "$ref" in part and draft_of(root).startswith("draft")
    for word, value in part.items():
        if _is_unknown(word) and isinstance(value, dict):
            text = _("The schema of %(tool)s has the unknown keyword %(word)s. An argument belongs under properties.")
        elif _is_unknown(word):
            text = _("The schema of %(tool)s has the unknown keyword %(word)s, which checks nothing.")
        elif is_only_a_reference and _checks(word):
            text = _("The schema of %(tool)s names an older draft, under which %(word)s beside a $ref checks nothing.")
        elif word == "format" and not _is_known_format(value, root.get("$schema")):
            text, word = _("The schema of %(tool)s has the unknown format %(word)s, which checks nothing."), value
        else:
            continue
        yield text, word


def _checks(word: str) -> bool:
    return word.lower() in _CHECKING and word not in ("$ref", *DEFINITIONS)


def _is_unknown(word: str) -> bool:
    return word not in KNOWN and not word.lower().startswith("x-")


@lru_cache(maxsize=256)
def _is_known_format(name: str, draft: str | None) -> bool:
    schema = {"format": name} | ({"$schema": draft} if draft else {})
    try:
        jsonschema_rs.validator_for(schema, offline=True, validate_formats=True, ignore_unknown_formats=False)
    except jsonschema_rs.ValidationError:
        return False
    return True
