"""Describes the JSON Schema of a tool's arguments. What has no plain words is quoted, so that nothing is left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _, gettext_lazy, gettext_noop

from admission.base import jsontext
from admission.base.reasons import clipped, listed
from admission.policy.arguments import keywords, schemas
from admission.policy.arguments.schemas import Schema
from approvals.display.wording import clauses

TYPES = {
    "string": gettext_lazy("text"),
    "number": gettext_lazy("a number"),
    "integer": gettext_lazy("a whole number"),
    "boolean": gettext_lazy("true or false"),
    "array": gettext_lazy("a list"),
    "object": gettext_lazy("an object"),
    "null": gettext_lazy("null"),
}
_LIMITS = {
    "const": gettext_noop("exactly %s"),
    "minimum": gettext_noop("at least %s"),
    "exclusiveMinimum": gettext_noop("above %s"),
    "maximum": gettext_noop("at most %s"),
    "exclusiveMaximum": gettext_noop("below %s"),
    "multipleOf": gettext_noop("in steps of %s"),
    "minLength": gettext_noop("length at least %s"),
    "maxLength": gettext_noop("length at most %s"),
    "minItems": gettext_noop("length at least %s"),
    "maxItems": gettext_noop("length at most %s"),
    "pattern": gettext_noop("matching %s"),
    "format": gettext_noop("in the format %s"),
}
_QUOTED = keywords.KNOWN - keywords.ANNOTATIONS - {"type", "properties", "required", *keywords.DEFINITIONS}
_MOST_ROWS = 50


@dataclass(frozen=True)
class Row:
    name: str
    """The argument's path, such as `lines[].price`. It is empty for what holds of the arguments as a whole."""
    words: str


def rows(schema: Schema) -> list[Row]:
    found = list(islice(_rows("", schema, schema, (), is_required=False), _MOST_ROWS + 1))
    if len(found) > _MOST_ROWS:
        found[-1] = Row("", _("more arguments than are shown here"))
    return found or [Row("", _("any arguments"))]


def schema(schema: Schema) -> str:
    """Returns the rows as one sentence. It quotes what people wrote, so pass it through `prose` to show it."""
    return _("Arguments: %s.") % in_one_line(schema)


def in_one_line(schema: Schema) -> str:
    return ", ".join(_("%(name)s (%(words)s)") % vars(each) if each.name else each.words for each in rows(schema))


def _rows(name: str, part: Any, root: Schema, followed: tuple[str, ...], *, is_required: bool) -> Iterator[Row]:
    if not isinstance(part, dict):
        part = {} if part else {"not": {}}
    if "$ref" in part and part["$ref"] not in followed:
        target, own = schemas.referred_to(part["$ref"], root), {key: part[key] for key in part if key != "$ref"}
        if isinstance(target, dict) and all(key in keywords.ANNOTATIONS for key in own.keys() & target.keys()):
            part, followed = target | own, (*followed, part["$ref"])
    words = ", ".join([*([_("required")] if is_required else []), *_words(part, is_top=not name)])
    if name:
        yield Row(name, words or _("any value"))
    required = dict.fromkeys(part.get("required", ()), True)
    for key, inner in (required | part.get("properties", {})).items():
        path = ".".join(filter(None, [name, clauses.format_path((key,))]))
        yield from _rows(path, inner, root, followed, is_required=key in required)
    if _has_one_kind_of_item(part):
        yield from _rows(f"{name}[]", part["items"], root, followed, is_required=False)
    if words and not name:
        yield Row("", words)


def _words(part: Schema, *, is_top: bool) -> Iterator[str]:
    if "type" in part and not (is_top and part["type"] == "object"):
        names = part["type"] if isinstance(part["type"], list) else [part["type"]]
        yield _(" or ").join(str(TYPES[each]) for each in names)
    for keyword, value in part.items():
        if keyword in _LIMITS and not (isinstance(value, bool) and keyword != "const"):
            is_bare = keyword in ("pattern", "format")
            yield _(_LIMITS[keyword]) % clipped(value if is_bare else jsontext.dumps(value))
        elif keyword == "enum":
            yield _("one of %s") % listed(map(jsontext.dumps, value), 10)
        elif (keyword, value) == ("not", {}):
            yield _("not allowed")
        elif keyword == "additionalProperties" and isinstance(value, bool) and "patternProperties" not in part:
            yield from [] if value else [_("no other arguments") if is_top else _("no other keys")]
        elif keyword == "uniqueItems":
            yield from [_("no item twice")] if value else []
        elif keyword in _QUOTED and (keyword != "items" or not _has_one_kind_of_item(part)):
            yield f"{keyword}: {clipped(jsontext.dumps(value))}"


def _has_one_kind_of_item(part: Schema) -> bool:
    return isinstance(part.get("items"), dict) and "prefixItems" not in part
