"""Turns a question's schema into the fields of a form. What a form cannot express becomes a field for JSON."""

from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Any

from admission.base import jsontext
from admission.base.reasons import clipped
from admission.policy.arguments import keywords, schemas
from admission.policy.arguments.schemas import Schema

_DEEPEST = 4
# References can multiply a small schema, and a request may hold only 1,000 values.
_MOST_INPUTS = 300
_MOST_CHARACTERS = 200_000
_OPTION_MARKUP = 50
_LONGEST_LINE = 200
_MOST_RADIO_BUTTONS = 12
_NO_FORM_FOR = keywords.IN_PLACE | {"$ref", "prefixItems", "patternProperties"}
_WORDS = ("title", "description", "default")


class Control(StrEnum):
    TEXT = "text"
    LONG_TEXT = "long_text"
    NUMBER = "number"
    INTEGER = "integer"
    DATE = "date"
    MOMENT = "moment"
    ONE_OF = "one_of"
    SEVERAL_OF = "several_of"
    LINES = "lines"
    GROUP = "group"
    JSON = "json"


_BY_FORMAT = {"date": Control.DATE, "date-time": Control.MOMENT}
_ON_ONE_LINE = (Control.TEXT, Control.LONG_TEXT, Control.NUMBER, Control.INTEGER, Control.DATE)


@dataclass(frozen=True)
class Option:
    value: Any
    title: str = ""
    description: str = ""

    @property
    def name(self) -> str:
        return _name_for(self.value)

    @property
    def written(self) -> str:
        """The value as it is shown. A text has quotes only where it could pass for another value."""
        is_plain = isinstance(self.value, str) and self.value == self.value.strip() and self.value[:1].isalpha()
        return self.value if is_plain and self.value not in ("true", "false", "null") else jsontext.dumps(self.value)


@dataclass
class Field:
    path: tuple[str, ...]
    part: Schema
    """What the schema says of it, with its references followed."""
    is_required: bool
    takes_null: bool
    control: Control = Control.JSON
    options: list[Option] = field(default_factory=list)
    members: list["Field"] = field(default_factory=list)
    each_line: Control = Control.TEXT

    @property
    def name(self) -> str:
        """The same in each revision, so that what was typed never moves to another field."""
        return f"answer_{_name_for(self.path)}"

    @property
    def label(self) -> str:
        return clipped(self.part.get("title", "").strip() or "".join(self.path[-1:]), 300)

    @property
    def suggestion(self) -> Option | None:
        if (default := self.part.get("default")) is None:
            return None
        return next((each for each in self.options if each.name == _name_for(default)), Option(default))

    @property
    def is_long_list(self) -> bool:
        return self.control is Control.ONE_OF and len(self.options) > _MOST_RADIO_BUTTONS

    @property
    def keyboard(self) -> str:
        """The keys that a phone offers. Those for numbers may lack a minus, or have only a comma for a fraction."""
        least: Any = self.part.get("minimum", self.part.get("exclusiveMinimum", -1))
        if self.control is Control.INTEGER and least >= 0:
            return "numeric"
        return {"email": "email", "uri": "url"}.get(self.part.get("format", ""), "text")


def of(schema: Schema) -> Field:
    try:
        return _Builder(schema).field(schema, (), is_required=True)
    except _TooLarge:
        return Field((), schema, is_required=True, takes_null=False)


class _TooLarge(Exception):
    pass


class _Builder:
    def __init__(self, root: Schema) -> None:
        self._root, self._inputs, self._characters = root, 0, 0

    def field(self, written: Any, path: tuple[str, ...], *, is_required: bool) -> Field:
        part, takes_null = self._resolved(written)
        made = Field(path, part, is_required, takes_null)
        if options := self._options(part):
            made.control, made.options = Control.ONE_OF, options
        elif part.get("type") == "array" and _NO_FORM_FOR.isdisjoint(part):
            self._as_list(made)
        elif _is_group(part) and len(path) < _DEEPEST:
            made.control, required = Control.GROUP, set(part.get("required", ()))
            made.members = [
                self.field(inner, (*path, name), is_required=name in required)
                for name, inner in part["properties"].items()
                if inner is not False
            ]
        else:
            made.control = _single(part)
        self._spend(inputs=1 + (len(made.options) if made.control is Control.SEVERAL_OF else 0))
        return made

    def _as_list(self, made: Field) -> None:
        item, takes_null = self._resolved(made.part.get("items"))
        if options := self._options(item):
            made.control, made.options = Control.SEVERAL_OF, options
        elif _single(item) in _ON_ONE_LINE and not takes_null:
            made.control, made.each_line = Control.LINES, _single(item)

    def _options(self, part: Schema) -> list[Option]:
        found = []
        if "const" in part or "enum" in part:
            values, titles = part.get("enum") or [part.get("const")], part.get("enumNames")
            titles = titles if isinstance(titles, list) and len(titles) == len(values) else [""] * len(values)
            found = [Option(value, str(title)) for value, title in zip(values, titles, strict=True)]
        elif part.get("type") == "boolean":
            found = [Option(True), Option(False)]
        elif alternatives := part.get("oneOf") or part.get("anyOf"):
            for each in (self._resolved(each)[0] for each in alternatives):
                if "const" in each:
                    found.append(Option(each["const"], each.get("title", ""), each.get("description", "")))
                elif "enum" in each:
                    found += map(Option, each["enum"])
                else:
                    return []
        self._spend(characters=_OPTION_MARKUP * len(found))
        return list({each.name: each for each in found}.values())

    def _resolved(self, written: Any) -> tuple[Schema, bool]:
        """Follows references and unwraps an optional value. Also returns whether it may be null."""
        part, takes_null = dict(written) if isinstance(written, dict) else {}, False
        while True:
            if isinstance(types := part.get("type"), list):
                takes_null, others = takes_null or "null" in types, [each for each in types if each != "null"]
                part["type"] = others[0] if len(others) == 1 else types
            word = next((each for each in ("$ref", "allOf", "anyOf", "oneOf") if each in part), None)
            held = [schemas.referred_to(part[word], self._root)] if word == "$ref" else part[word] if word else []
            inner = [each for each in held if not (isinstance(each, dict) and each.get("type") == "null")]
            takes_null = takes_null or len(inner) < len(held)
            if word and inner and word != "$ref":
                part[word] = inner
            if len(inner) != 1 or not isinstance(inner[0], dict):
                break
            outer = {key: value for key, value in part.items() if key != word}
            # Where both restrict the same thing, the field for JSON leaves it to the check.
            if any(key in inner[0] and key not in (*_WORDS, "type", *keywords.DEFINITIONS) for key in outer):
                break
            part = inner[0] | outer
        shown = {key: value for key, value in part.items() if key not in (*keywords.DEFINITIONS, "properties")}
        self._spend(characters=len(jsontext.dumps(shown)))
        return part, takes_null

    def _spend(self, inputs: int = 0, characters: int = 0) -> None:
        self._inputs, self._characters = self._inputs + inputs, self._characters + characters
        if self._inputs > _MOST_INPUTS or self._characters > _MOST_CHARACTERS:
            raise _TooLarge


def _is_group(part: Schema) -> bool:
    members = part.get("properties")
    if not members or part.get("type", "object") != "object" or not _NO_FORM_FOR.isdisjoint(part):
        return False
    return set(part.get("required", ())) <= set(members) and part.get("minProperties", 0) <= len(members)


def _single(part: Schema) -> Control:
    if not _NO_FORM_FOR.isdisjoint(part):
        return Control.JSON
    if part.get("type") in ("number", "integer"):
        return Control(part["type"])
    if part.get("type") != "string":
        return Control.JSON
    if "format" in part or "pattern" in part or part.get("maxLength", _LONGEST_LINE + 1) <= _LONGEST_LINE:
        return _BY_FORMAT.get(part.get("format", ""), Control.TEXT)
    return Control.LONG_TEXT


def _name_for(value: Any) -> str:
    """A name that is safe in markup, which an agent's own would not be."""
    return str(int.from_bytes(sha256(jsontext.canonical(value).encode()).digest()[:10]))
