"""Reads the JSON Schema of a catalogue entry, and finds its parts."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from admission.base import jsontext, limits
from admission.base.errors import Path
from admission.base.reasons import clipped, gettext_noop as _, phrase
from admission.base.schema import FieldValueError
from admission.policy.arguments import exact, keywords
from admission.policy.arguments.keywords import WITH_NAMED_SCHEMAS, WITH_SCHEMAS

Schema = dict[str, Any]

_MOST_PARTS_FOR_A_VALUE = 5000
_INDEX = re.compile("0|[1-9][0-9]{0,8}")
TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")


def read(written: Schema) -> Schema:
    """Returns the schema as it is stored, or raises a ValueError that names the place of its first fault."""
    schema: Schema = jsontext.loads_stored(jsontext.dumps(written))
    check(schema, validator)
    if "object" not in schema.get("type", "object"):
        raise FieldValueError("type", phrase("The arguments are always an object, so no call would fit this type."))
    return schema


def check(schema: Schema, compile_schema: Callable[[Schema], object]) -> None:
    """Refuses what is not a sound schema for a value of any type. It corrects the spelling of types in place."""
    for path, part in parts(schema):
        _check_keywords(path, part, keywords.draft_of(schema))
        _read_type(path, part)
        _check_references(path, part, schema)
    _check_expansion(schema)
    with _as_faults_at(()):
        compile_schema(schema)
    for path, part in parts(schema):
        # An older draft does not know these places, so nothing has looked at what they hold.
        if "$schema" in schema and (path[-2:-1] == ("$defs",) or path[-1:] == ("contentSchema",)):
            with _as_faults_at(path):
                jsonschema_rs.meta.validate(part | {"$schema": schema["$schema"]})


@contextmanager
def _as_faults_at(path: Path) -> Iterator[None]:
    try:
        yield
    except jsonschema_rs.ValidationError as error:
        detail = phrase("This is not valid JSON Schema. %(cause)s.", cause=clipped(error.message, 300))
        if error.message.endswith('"regex"'):
            detail = phrase("This regular expression is invalid, or looks ahead or behind, which is not supported.")
        raise FieldValueError((*path, *error.instance_path), detail) from None
    except ValueError as error:
        raise ValueError(phrase("This is not valid JSON Schema. %(cause)s.", cause=clipped(str(error), 300))) from None


def validator(schema: Schema) -> jsonschema_rs.Validator:
    return _compiled(jsontext.dumps(schema))


@lru_cache(maxsize=2048)
def _compiled(text: str) -> jsonschema_rs.Validator:
    return compiled(jsontext.loads_stored(text), jsonschema_rs.RegexOptions())


def compiled(schema: Schema, patterns: jsonschema_rs.RegexOptions) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(
        schema,
        offline=True,
        validate_formats=True,
        # The default engine backtracks. This one takes linear time.
        pattern_options=patterns,
        keywords=exact.KEYWORDS,
        # Its messages would quote the agent's value.
        mask="The value",
    )


def parts(schema: Any, path: Path = ()) -> Iterator[tuple[Path, Schema]]:
    """Yields the schema and every schema inside it, each with its place. It follows no `$ref`."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if keyword in WITH_NAMED_SCHEMAS and isinstance(value, dict):
            for name, inner in value.items():
                yield from parts(inner, (*path, keyword, name))
        elif keyword in WITH_SCHEMAS and isinstance(value, list):
            for index, inner in enumerate(value):
                yield from parts(inner, (*path, keyword, index))
        elif keyword in WITH_SCHEMAS:
            yield from parts(value, (*path, keyword))


def in_place(part: Schema, root: Schema, *, leaving_out: str = "") -> Iterator[Any]:
    """Yields the schemas that this one applies to its own value."""
    for keyword, value in part.items():
        if keyword == "$ref":
            yield referred_to(str(value), root)
        elif keyword in keywords.IN_PLACE and keyword != leaving_out:
            yield from held_by(keyword, value)


def held_by(keyword: str, value: Any) -> Iterable[Any]:
    if keyword in WITH_NAMED_SCHEMAS and isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else [value]


def referred_to(reference: str, root: Schema) -> Any:
    """Returns the schema that a `$ref` such as `#/$defs/amount` names. Anything else is not found, and gives None."""
    start, *steps = unquote(reference).split("/")
    found: Any = root if start == "#" else None
    keyword = None
    for step in (each.replace("~1", "/").replace("~0", "~") for each in steps):
        # Only through keywords that hold schemas, so that `parts` has met whatever is found.
        if keyword is None and step not in (*WITH_NAMED_SCHEMAS, *WITH_SCHEMAS):
            return None
        if isinstance(found, list):
            found = found[int(step)] if _INDEX.fullmatch(step) and int(step) < len(found) else None
        else:
            found = found.get(step) if isinstance(found, dict) else None
        keyword = step if keyword is None and (step in WITH_NAMED_SCHEMAS or isinstance(found, list)) else None
    return found if keyword is None and isinstance(found, dict | bool) else None


def _check_keywords(path: Path, part: Schema, draft: str) -> None:
    for word in part:
        if meant := keywords.meant_by(word):
            text = _("Unknown keyword '%(word)s', which would check nothing. Did you mean '%(name)s'?")
            raise FieldValueError((*path, word), phrase(text, word=clipped(word), name=meant))
        if keywords.is_lacking_in(draft, word):
            text = _("'%(word)s' would check nothing in %(draft)s of JSON Schema. Name another draft in $schema.")
            raise FieldValueError((*path, word), phrase(text, word=word, draft=draft))


def _read_type(path: Path, part: Schema) -> None:
    """Takes YAML's bare `null` for the name of that type, and ignores letter case."""
    if "type" not in part:
        return
    is_list = isinstance(part["type"], list)
    names = ["null" if each is None else str(each).strip().lower() for each in part["type"]] if is_list else []
    names = names or ["null" if part["type"] is None else str(part["type"]).strip().lower()]
    if not set(names) <= set(TYPES):
        raise FieldValueError((*path, "type"), phrase("Must be %(expected)s.", expected=" / ".join(TYPES)))
    part["type"] = names if is_list else names[0]


def _check_references(path: Path, part: Schema, root: Schema) -> None:
    new_bases = ("$id", "$schema", *(["id"] if keywords.draft_of(root) == "draft-04" else []))
    for keyword in ("$dynamicRef", "$recursiveRef", *(new_bases if path else ())):
        if keyword in part:
            detail = phrase("%(name)s is not supported here. Refer to a part as '#/$defs/name'.", name=keyword)
            raise FieldValueError((*path, keyword), detail)
    if "$ref" in part and referred_to(str(part["$ref"]), root) is None:
        detail = phrase("A $ref must name a part of this same schema, in quotes, such as '#/$defs/name'.")
        raise FieldValueError((*path, "$ref"), detail)


def _check_expansion(root: Schema) -> None:
    """Refuses references that never get to an inner value, or that multiply. The library would not finish reading."""
    sizes: dict[int, tuple[int, int]] = {}

    def size_and_depth(part: Any, path: Path, above: int) -> tuple[int, int]:
        if not isinstance(part, dict):
            return 1, 0
        if id(part) not in sizes and above <= limits.NESTING:
            inner = [size_and_depth(each, path, above + 1) for each in in_place(part, root)]
            sizes[id(part)] = 1 + sum(each[0] for each in inner), 1 + max((each[1] for each in inner), default=0)
        if above > limits.NESTING or sizes[id(part)][1] > limits.NESTING:
            text = _("The references from here run in a circle, or deeper than the limit of %(most)s levels.")
            raise FieldValueError(path, phrase(text, most=limits.NESTING))
        if sizes[id(part)][0] > _MOST_PARTS_FOR_A_VALUE:
            text = _("With its references, this has more than the limit of %(most)s parts for one value.")
            raise FieldValueError(path, phrase(text, most=_MOST_PARTS_FOR_A_VALUE))
        return sizes[id(part)]

    for path, part in parts(root):
        size_and_depth(part, path, 0)
