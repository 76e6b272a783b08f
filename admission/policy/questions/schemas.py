"""Reads a question's schema, within limits that keep every later use of it cheap."""

import re
from typing import Any

import jsonschema_rs

from admission.base import jsontext, limits
from admission.base.errors import Path, invalid
from admission.base.reasons import clipped, gettext_noop as _, phrase
from admission.base.schema import FieldValueError
from admission.card.document import Card
from admission.policy.arguments import schemas
from admission.policy.arguments.schemas import Schema
from admission.policy.questions import dead_ends

_PATTERN_CHARACTERS = 2000
_COMPILED_PATTERN_BYTES = 6_000_000
"""Shared by a schema's patterns."""
# JSON Schema has no flags. With (?i), the library spends milliseconds on each wide class, whatever its size limit.
_FLAG, _ESCAPE = re.compile(r"\(\?(?!P)[A-Za-z-]"), re.compile(r"\\.", re.DOTALL)
_PYDANTIC_DECIMAL = "^(?!^[-+.]*$)"


def check(card: Card) -> None:
    """Refuses a question that is too costly to check, or that nobody could answer."""
    if card.answer_schema is None:
        return
    try:
        dead_ends.check(read(card.answer_schema))
    except ValueError as error:
        path = error.path if isinstance(error, FieldValueError) else ()
        steps = (clipped(step) if isinstance(step, str) else step for step in path)
        raise invalid("schema", *steps, detail=error.args[0]) from None


def read(written: Schema) -> Schema:
    """Returns the schema as answers are checked against it, or raises a ValueError that names its first fault."""
    text = jsontext.dumps(written)
    if len(text.encode()) > limits.QUESTION_SCHEMA_BYTES:
        raise ValueError(phrase("Is larger than the limit of %(most)s bytes.", most=limits.QUESTION_SCHEMA_BYTES))
    if _count(written) > limits.QUESTION_SCHEMA_VALUES:
        raise ValueError(phrase("Holds more than the limit of %(most)s values.", most=limits.QUESTION_SCHEMA_VALUES))
    schema: Schema = jsontext.loads_stored(text)
    for _path, part in schemas.parts(schema):
        _drop_decimal_as_text(part)
    _check_patterns(schema)
    schemas.check(schema, validator)
    return schema


def validator(schema: Schema) -> jsonschema_rs.Validator:
    """Compiles it anew each time, so that agents can neither fill a cache nor leave erased words in one."""
    return schemas.compiled(schema, _share_of(len(_patterns(schema))))


def _share_of(patterns: int) -> jsonschema_rs.RegexOptions:
    return jsonschema_rs.RegexOptions(size_limit=_COMPILED_PATTERN_BYTES // max(1, patterns))


def _count(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count, inner))


def _drop_decimal_as_text(part: Schema) -> None:
    """pydantic writes a Decimal as a number, or a text whose pattern looks ahead. The number alone is exact here."""
    if isinstance(alternatives := part.get("anyOf"), list):
        others = [
            each
            for each in alternatives
            if not (isinstance(each, dict) and str(each.get("pattern")).startswith(_PYDANTIC_DECIMAL))
        ]
        part["anyOf"] = others or alternatives


def _patterns(schema: Schema) -> list[tuple[Path, str]]:
    found: list[tuple[Path, str]] = []
    for path, part in schemas.parts(schema):
        if isinstance(part.get("pattern"), str):
            found.append(((*path, "pattern"), part["pattern"]))
        if isinstance(by_pattern := part.get("patternProperties"), dict):
            found += (((*path, "patternProperties", each), each) for each in by_pattern)
    return found


def _check_patterns(schema: Schema) -> None:
    found = _patterns(schema)
    if len(found) > limits.QUESTION_PATTERNS:
        text = _("The schema has more than the limit of %(most)s patterns.")
        raise FieldValueError(found[limits.QUESTION_PATTERNS][0], phrase(text, most=limits.QUESTION_PATTERNS))
    characters = 0
    for path, pattern in found:
        if (characters := characters + len(pattern)) > _PATTERN_CHARACTERS:
            text = _("The schema's patterns together are longer than the limit of %(most)s characters.")
            raise FieldValueError(path, phrase(text, most=_PATTERN_CHARACTERS))
        if _FLAG.search(_ESCAPE.sub("_", pattern)):
            raise FieldValueError(
                path, phrase("A pattern cannot have a flag such as (?i). Write [Aa] for either case.")
            )
        try:
            schemas.compiled({"pattern": pattern}, _share_of(len(found)))
        except ValueError:
            text = _("This regular expression is invalid, looks ahead or behind, or repeats too much to be checked.")
            raise FieldValueError(path, phrase(text)) from None
