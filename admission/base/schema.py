"""The base class and field types of documents from outside, with errors that name the field and the cause."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from difflib import get_close_matches
from enum import StrEnum
from functools import cache
from itertools import islice
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails

from admission.base import amounts, limits, times, zones
from admission.base.errors import FieldError, Invalid, Path
from admission.base.reasons import clipped, gettext_noop as _, phrase

T = TypeVar("T")


class Choice(StrEnum):
    """An enumerated value, read without regard to letter case or surrounding spaces."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        wanted = value.strip().lower() if isinstance(value, str) else None
        return next((member for member in cls if member.value == wanted), None)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _without_nulls(value: Any) -> Any:
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


def _trimmed(text: str) -> str:
    if not text.strip():
        raise ValueError(phrase("Must not be empty."))
    return text.strip()


def _without_blanks(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(text for text in texts if text.strip())


Many = Annotated[tuple[T, ...], Field(max_length=limits.LIST_ITEMS), BeforeValidator(_as_list)]
NonEmptyText = Annotated[str, AfterValidator(_trimmed)]
Name = Annotated[str, Field(max_length=limits.NAME_LENGTH), AfterValidator(_trimmed)]
Label = Annotated[Name, BeforeValidator(_as_text)]
ByLabel = Annotated[dict[Label, T], BeforeValidator(_without_nulls)]
PathText = Annotated[str, Field(max_length=limits.PATH_LENGTH), AfterValidator(_trimmed)]
Texts = Annotated[Many[str], AfterValidator(_without_blanks)]
Duration = Annotated[
    timedelta,
    PlainValidator(times.parse_duration),
    PlainSerializer(times.format_duration, return_type=str),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number", "minimum": 1}], "examples": ["1h30m"]}),
]
Moment = Annotated[
    datetime,
    PlainValidator(times.parse_moment),
    PlainSerializer(times.format_moment, return_type=str),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
Day = Annotated[
    date,
    PlainValidator(times.parse_day),
    PlainSerializer(date.isoformat, return_type=str),
    WithJsonSchema({"type": "string", "format": "date"}),
]
Zone = Annotated[str, AfterValidator(zones.parse_zone)]
Amount = Annotated[
    Decimal,
    PlainValidator(amounts.parse),
    # As text, which no reader of JSON rounds.
    PlainSerializer(amounts.format_amount, return_type=str),
    WithJsonSchema({"anyOf": [{"type": "number", "minimum": 0}, {"type": "string"}]}),
]


@dataclass(frozen=True)
class _UnknownKey:
    """Replaces the value of an unknown key, to carry its document's type into the error."""

    within: "type[Document]"


class FieldValueError(ValueError):
    """An error about one field or place, raised by a validator of the whole that holds it."""

    def __init__(self, place: str | Path, detail: str) -> None:
        super().__init__(detail)
        self.path = (place,) if isinstance(place, str) else place


class Document(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, serialize_by_alias=True)

    never_null: ClassVar[frozenset[str]] = frozenset()
    """Keys that must not be empty. Leaving one out matches anything, so an empty one is likely a mistake."""
    keeps_null: ClassVar[frozenset[str]] = frozenset()
    """Keys for which null is a value."""

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = written_keys(cls)
        if empty := sorted(key for key in cls.never_null if key in data and data[key] in (None, [], ())):
            text = _("'%(name)s' is empty. Fill it in, or leave it out to match anything.")
            raise ValueError(phrase(text, name=empty[0]))
        read = {
            key: value for key, value in data.items() if key in known and (value is not None or key in cls.keeps_null)
        }
        if len(read) < len(data):
            unknown = islice((key for key in data if key not in known), limits.ERRORS_SHOWN)
            read.update(dict.fromkeys(unknown, _UnknownKey(cls)))
        return read

    @classmethod
    def parse(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as failure:
            errors = failure.errors(include_url=False)[: limits.ERRORS_SHOWN]
            raise Invalid([_field_error(error) for error in errors]) from None

    def plain(self) -> dict[str, Any]:
        """Returns the normalized form, which `parse` reads back as an equal document."""
        return self.model_dump(exclude_none=True)


@cache
def written_keys(document: type[Document]) -> dict[str, str]:
    """Maps each key of a document to its field. They differ where the key is a keyword of Python."""
    return {field.alias or name: name for name, field in document.model_fields.items()}


def nearest(word: str, known: list[str]) -> str:
    """Returns a sentence that names the most similar known word, to append to an error."""
    close = get_close_matches(clipped(word).strip().lower(), known, n=1, cutoff=0)
    return phrase(" The nearest known one is '%(name)s'.", name=close[0]) if close else ""


_MESSAGES = {
    "missing": _("This field is required."),
    "model_type": _("Must be an object."),
    "dict_type": _("Must be an object."),
    "tuple_type": _("Must be a list."),
    "string_type": _("Must be text."),
    "bool_type": _("Must be true or false."),
    "bool_parsing": _("Must be true or false."),
    "int_type": _("Must be a whole number."),
    "int_parsing": _("Must be a whole number."),
    "too_long": _("Holds more than the limit of %(max_length)s items."),
    "too_short": _("Must hold at least %(min_length)s."),
    "string_too_long": _("Is longer than the limit of %(max_length)s characters."),
    "enum": _("Must be %(expected)s."),
}


def _hint(key: str, within: type[Document]) -> str:
    for name, field in within.model_fields.items():
        if key in getattr(next(iter(get_args(field.annotation)), field.annotation), "model_fields", ()):
            return phrase(" It belongs inside '%(name)s'.", name=name)
    return nearest(key, list(written_keys(within)))


def _field_error(error: ErrorDetails) -> FieldError:
    path = tuple(clipped(step) if isinstance(step, str) else step for step in error["loc"] if step != "[key]")
    if isinstance(unknown := error["input"], _UnknownKey):
        key = str(path[-1])
        return FieldError(path, phrase("Unknown field '%(key)s'.%(hint)s", key=key, hint=_hint(key, unknown.within)))
    if isinstance(cause := error.get("ctx", {}).get("error"), FieldValueError):
        path = (*path, *cause.path)
    if error["type"] == "value_error":
        return FieldError(path, error["ctx"]["error"].args[0])
    # After a validator of ours, pydantic reports a text's length as it would a list's.
    is_long_text = error["type"] == "too_long" and isinstance(error["input"], str)
    message = _MESSAGES.get("string_too_long" if is_long_text else error["type"])
    return FieldError(path, phrase(message, **error.get("ctx", {})) if message else f"{error['msg']}.")
