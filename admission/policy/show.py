"""A tool's `show`: the title that the admin wrote for its cards, and the labels, order and forms of their values.

It changes how a card reads, and never what is allowed.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from admission.base.reasons import phrase
from admission.base.schema import Choice, Document, FieldValueError, Label, Name, NonEmptyText, PathText
from admission.policy.conditions import Failure
from admission.policy.placeholders import PLACEHOLDER, check_address, filled_address, has_stray_braces, value_at

MOST_FIELDS = 100
MOST_TITLE_VALUES = 8
LONGEST_TITLE = 200
_PATH = re.compile(r"args|(?:args|facts)(?:\.[^.{}\s]+)+")
_CURRENCY_CODE = re.compile(r"[A-Za-z]{3}")
_ORIGIN = re.compile(
    r"https?://(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*\.?|\[[0-9a-f:.]+\])(?::\d{1,5})?(?=[/?#]|\Z)", re.I | re.A
)


class Form(Choice):
    MONEY = "money"
    DATE = "date"
    EMAIL = "email"
    SQL = "sql"
    TABLE = "table"


class TimeUnit(Choice):
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"


class Dialect(Choice):
    POSTGRES = "postgres"
    MYSQL = "mysql"
    SQLITE = "sqlite"
    TSQL = "tsql"
    ORACLE = "oracle"
    BIGQUERY = "bigquery"
    SNOWFLAKE = "snowflake"


def _without_braces(text: str) -> str:
    return text[1:-1].strip() if text.startswith("{") and text.endswith("}") else text


def _checked_path(text: str) -> str:
    if not _PATH.fullmatch(path := _without_braces(text)):
        raise ValueError(phrase("Name a value as args.amount, or as facts.order.total for one that is looked up."))
    return path


def _checked_currency(text: str) -> str:
    if _CURRENCY_CODE.fullmatch(text):
        return text.upper()
    if "." not in text or not _PATH.fullmatch(path := _without_braces(text)):
        raise ValueError(phrase("Write a currency's code, such as EUR, or the path to one, such as args.currency."))
    return path


def _check_placeholders(template: str) -> None:
    if has_stray_braces(template):
        raise ValueError(phrase("A placeholder names one value, as {args.amount} or {facts.order.total} does."))


def _checked_title(text: str) -> str:
    _check_placeholders(title := " ".join(text.split()))
    if len(PLACEHOLDER.findall(title)) > MOST_TITLE_VALUES:
        raise ValueError(phrase("A title can hold at most %(limit)s values.", limit=MOST_TITLE_VALUES))
    if not PLACEHOLDER.sub("", title).strip():
        raise ValueError(phrase("A title needs words of your own, as in Refund {args.amount}."))
    return title


def _checked_link(template: str) -> str:
    _check_placeholders(template)
    if not (origin := _ORIGIN.match(template)):
        raise ValueError(phrase("A link begins with https:// or http:// and a fixed host, with no placeholder in it."))
    for part in template[origin.end() :].split("#", 1):
        check_address(part)
    return template


def _label_alone(value: Any) -> Any:
    """Reads `args.order: Order` as a label, and `args.order:` as a field that only takes its place in the order."""
    return {} if value is None else {"label": value} if isinstance(value, str) else value


ValuePath = Annotated[Name, AfterValidator(_checked_path)]


class Column(Document):
    """How a value is shown. A column of a table can be `money` or a `date`."""

    label: Label | None = None
    form: Annotated[Form | None, Field(alias="as")] = None
    currency: Annotated[Name, AfterValidator(_checked_currency)] | None = None
    """For `money`: a code such as EUR, or the path to one, such as `args.currency`."""
    minor_units: bool | None = None
    """For `money`: the value counts the currency's smallest unit, such as cents."""
    unit: TimeUnit | None = None
    """For a `date` that is a number: what it counts since 1970."""

    @model_validator(mode="after")
    def _keys_fit_the_form(self) -> Self:
        for key, form in _FORM_OF_KEY.items():
            if getattr(self, key, None) is not None and self.form is not form:
                detail = phrase("Only a field with 'as: %(form)s' can have '%(key)s'.", form=form.value, key=key)
                raise FieldValueError(key, detail)
        if self.minor_units and not self.currency:
            raise FieldValueError("currency", phrase("Minor units need a currency, which says how many make one."))
        if type(self) is Column and self.form not in (None, Form.MONEY, Form.DATE):
            raise FieldValueError("as", phrase("A column can be shown as money or as a date."))
        return self

    @property
    def currency_path(self) -> str | None:
        return self.currency if self.currency and "." in self.currency else None

    def currency_in(self, roots: Mapping[str, Any]) -> str | None:
        """The currency's code in capitals. It is None if there is none, or if its path leads to something else."""
        code = value_at(self.currency_path, roots) if self.currency_path else self.currency
        return code.upper() if isinstance(code, str) and _CURRENCY_CODE.fullmatch(code) else None


_FORM_OF_KEY = {
    "currency": Form.MONEY,
    "minor_units": Form.MONEY,
    "unit": Form.DATE,
    "dialect": Form.SQL,
    "columns": Form.TABLE,
}


class ShownField(Column):
    """How an argument or a fact is shown."""

    link: Annotated[PathText, AfterValidator(_checked_link)] | None = None
    """An address with a fixed host. Each placeholder, such as `{args.order}`, is filled in encoded."""
    dialect: Dialect | None = None
    """For `sql`."""
    columns: (
        Annotated[dict[Label, Annotated[Column, BeforeValidator(_label_alone)]], Field(max_length=MOST_FIELDS)] | None
    ) = None
    """For a `table`: the columns that come first, by the name that each row has for them."""

    def link_in(self, roots: Mapping[str, Any]) -> str | None:
        """The filled-in link. It is None if there is none, or if a value cannot fill it."""
        if not self.link or not (origin := _ORIGIN.match(self.link)):
            return None
        parts = [filled_address(each, roots) for each in self.link[origin.end() :].split("#", 1)]
        filled = [each for each in parts if not isinstance(each, Failure)]
        return origin[0] + "#".join(filled) if filled == parts else None


@dataclass(frozen=True)
class TitleValue:
    path: str
    value: Any
    """It is `ABSENT` if the card has none."""
    field: ShownField


class Show(Document):
    title: Annotated[NonEmptyText, Field(max_length=LONGEST_TITLE), AfterValidator(_checked_title)] | None = None
    """The card's headline, such as `Refund {args.amount}`. Its values are also sent in notices."""
    fields: (
        Annotated[dict[ValuePath, Annotated[ShownField, BeforeValidator(_label_alone)]], Field(max_length=MOST_FIELDS)]
        | None
    ) = None
    """The values that come first, in this order. Every other argument follows them."""

    def title_parts(self, roots: Mapping[str, Any]) -> list[str | TitleValue]:
        """The admin's words as text, and between them the card's values. It is empty if there is no title."""
        fields = self.fields or {}
        return [
            TitleValue(piece, value_at(piece, roots), fields.get(piece, ShownField())) if place % 2 else piece
            for place, piece in enumerate(PLACEHOLDER.split(self.title or ""))
            if piece
        ]

    def paths(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Yields each path that it reads, after the keys under which that path is written."""
        yield from ((("title",), path) for path in PLACEHOLDER.findall(self.title or ""))
        for name, field in (self.fields or {}).items():
            yield ("fields", name), name
            yield from ((("fields", name, "link"), path) for path in PLACEHOLDER.findall(field.link or ""))
            for each in (field, *(field.columns or {}).values()):
                if each.currency_path:
                    yield ("fields", name, "currency" if each is field else "columns"), each.currency_path


def roots_of(args: Mapping[str, Any], facts: Mapping[str, Any] | None) -> dict[str, Any]:
    """What the paths of a `show` lead into."""
    return {"args": args, "facts": facts or {}}
