"""Finds the common ways in which a schema lets no answer fit, so that nobody is asked in vain. It cannot find all."""

import math
from collections.abc import Iterator
from typing import Any

from admission.base import limits
from admission.base.errors import Path
from admission.base.reasons import gettext_noop as _, phrase
from admission.base.schema import FieldValueError
from admission.policy.arguments import schemas, work
from admission.policy.arguments.schemas import Schema

_SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
_OF_TYPE: dict[str, Any] = {"string": str, "boolean": bool, "array": list, "object": dict, "null": type(None)}
_SIMPLEST: tuple[Any, ...] = (None, "", 0, [], {})


def check(schema: Schema) -> None:
    if fault := _Search(schema).fault_of(schema, ()):
        raise fault
    if not all(work.can_check(schema, simplest) for simplest in _SIMPLEST):
        raise ValueError(
            phrase("No answer could be checked within the limit of %(most)s steps.", most=limits.SCHEMA_STEPS)
        )


class _Search:
    def __init__(self, root: Schema) -> None:
        self._root, self._paths = root, {id(part): path for path, part in schemas.parts(root)}
        self._known: dict[int, FieldValueError | None] = {}
        self._open: set[int] = set()

    def fault_of(self, part: Any, path: Path) -> FieldValueError | None:
        """Returns why no value fits this part."""
        if not isinstance(part, dict):
            return None if part else _fault(path, _("No answer can fit this, since it allows no value."))
        path = self._paths[id(part)]
        if id(part) in self._open or len(self._open) > 2 * limits.NESTING:
            return _fault(path, _("No answer can fit this, since what it requires is nested without end."))
        if id(part) not in self._known:
            self._open.add(id(part))
            self._known[id(part)] = next(filter(None, self._faults(part, path)), None)
            self._open.remove(id(part))
        return self._known[id(part)]

    def _faults(self, part: Schema, path: Path) -> Iterator[FieldValueError | None]:
        if "$ref" in part:
            yield self.fault_of(schemas.referred_to(part["$ref"], self._root), (*path, "$ref"))
        yield from (self.fault_of(each, (*path, "allOf", at)) for at, each in enumerate(part.get("allOf", ())))
        for word in ("anyOf", "oneOf"):
            yield _if_all([self.fault_of(each, (*path, word, at)) for at, each in enumerate(part.get(word, ()))])
        if part.get("not") in (True, {}):
            yield self.fault_of(False, (*path, "not"))
        types = [part["type"]] if isinstance(part.get("type"), str) else part.get("type", [])
        for word, listed in (("enum", part.get("enum")), ("const", [part.get("const")])):
            if word in part and not any(_has_type(each, types) for each in listed or ()):
                yield _fault((*path, word), _("No answer can fit this, since it lists no value of its type."))
        yield _if_all([next(filter(None, self._faults_as(each, part, path)), None) for each in types])

    def _faults_as(self, kind: str, part: Schema, path: Path) -> Iterator[FieldValueError | None]:
        if kind in ("number", "integer") and not _has_number(part, is_whole=kind == "integer"):
            yield _fault(path, _("No answer can fit this, since no number lies within its bounds."))
        if kind in _SIZES:
            least, most = _SIZES[kind]
            if part.get(least, 0) > min(part.get(most, math.inf), limits.ANSWER_BYTES - 2):
                yield _fault((*path, least), _("No answer can fit this, since it is more than an answer may hold."))
        if kind == "array" and part.get("minItems") and "prefixItems" not in part:
            items = part.get("items", True)
            yield None if isinstance(items, list) else self.fault_of(items, (*path, "items"))
            listed = items.get("enum") if isinstance(items, dict) and part.get("uniqueItems") else None
            if listed and part["minItems"] > len(listed):
                yield _fault(
                    (*path, "minItems"), _("No answer can fit this, since it is more than an answer may hold.")
                )
        if kind == "object":
            for at, name in enumerate(part.get("required", ())):
                if name in part.get("properties", ()):
                    yield self.fault_of(part["properties"][name], (*path, "properties", name))
                elif part.get("additionalProperties") is False and "patternProperties" not in part:
                    text = _("No answer can fit this, since it requires a property that it does not allow.")
                    yield _fault((*path, "required", at), text)


def _if_all(faults: list[FieldValueError | None]) -> FieldValueError | None:
    """Alternatives are a dead end only if each one is."""
    return faults[0] if faults and all(faults) else None


def _has_type(value: Any, types: list[str]) -> bool:
    own = next((name for name, kind in _OF_TYPE.items() if isinstance(value, kind)), "number")
    return not types or own in types or (own == "number" and "integer" in types and value == math.floor(value))


def _has_number(part: Schema, *, is_whole: bool) -> bool:
    # In draft 4 the exclusive keywords are true or false, and no bounds of their own.
    bounds = {word: value for word, value in part.items() if not isinstance(value, bool)}
    lows = [(bounds[word], word != "minimum") for word in ("minimum", "exclusiveMinimum") if word in bounds]
    highs = [(bounds[word], word != "maximum") for word in ("maximum", "exclusiveMaximum") if word in bounds]
    if is_whole:
        lows = [(math.floor(low) + 1 if is_open else math.ceil(low), False) for low, is_open in lows]
    return all(low < high or (low == high and not (above or below)) for low, above in lows for high, below in highs)


def _fault(path: Path, text: str) -> FieldValueError:
    return FieldValueError(path, phrase(text))
