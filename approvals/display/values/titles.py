"""A card's title, from its tool's `show`: what the gist keeps of it, and how that reads on a page.

The gist keeps values and no wording, since each reader has their own language and time zone. It keeps no secret.
"""

from collections.abc import Mapping
from decimal import Decimal
from html import escape
from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _, ngettext

from admission.base import jsontext
from admission.policy.placeholders import ABSENT
from admission.policy.show import Form, Show, ShownField
from approvals.display.values import masks, text
from approvals.display.values.forms import dates, money
from approvals.display.values.scan import Kind, scan
from approvals.gists import Title, TitleValue

LONGEST_VALUE = 60
_MOST_ITEMS = 3
_MARKER_WIDTH = 8
# Far enough past the cut that a secret which straddles it is still recognised.
_SCANNED = LONGEST_VALUE + masks.LONGEST


def title(show: Show | None, roots: Mapping[str, Any]) -> Title:
    return tuple(
        part if isinstance(part, str) else _kept(part.path, part.value, part.field, roots)
        for part in (show.title_parts(roots) if show else ())
    )


def _kept(path: str, value: Any, field: ShownField, roots: Mapping[str, Any]) -> TitleValue:
    if value is ABSENT:
        return TitleValue(path=path, kind="missing")
    if masks.is_password(path):
        return TitleValue(path=path, kind="text", pieces=("", ""))
    if isinstance(value, Mapping):
        return TitleValue(path=path, kind="fields", more=len(value))
    if not isinstance(value, list):
        return _in_form(path, value, field, roots) or _as_sent(path, value)
    if field.form is Form.TABLE or any(isinstance(each, list | Mapping) for each in value[:_MOST_ITEMS]):
        return TitleValue(path=path, kind="rows", more=len(value))
    items = tuple(_kept(path, each, field, roots) for each in value[:_MOST_ITEMS])
    return TitleValue(path=path, kind="list", items=items, more=len(value) - len(items))


def _in_form(path: str, value: Any, field: ShownField, roots: Mapping[str, Any]) -> TitleValue | None:
    number = money.number(value)
    written = value if number is None else f"{number:f}"
    if not isinstance(written, str) or len(written) > LONGEST_VALUE:
        return None
    currency, minor_units = field.currency_in(roots), bool(field.minor_units)
    if field.form is Form.MONEY and money.money_text(value, currency, minor_units):
        return TitleValue(
            path=path,
            kind="money",
            pieces=(written,),
            currency=currency,
            lacks_currency=bool(field.currency) and not currency,
            is_quoted=isinstance(value, str) and path.startswith("args"),
            minor_units=minor_units,
        )
    if field.form is Form.DATE and dates.date_text(value, field.unit):
        has_fraction = _has_part_of_a_second(written, number, field)
        return TitleValue(path=path, kind="date", pieces=(written,), unit=field.unit, more=int(has_fraction))
    return None


def _has_part_of_a_second(written: str, number: Decimal | None, field: ShownField) -> bool:
    if number is not None and field.unit == "milliseconds":
        written = f"{number.scaleb(-3, money.EXACT):f}"
    return written.partition(".")[2].lstrip("0")[:1].isdigit()


def _as_sent(path: str, value: Any) -> TitleValue:
    whole = value if isinstance(value, str) else jsontext.dumps(value)
    pieces, at, cut = [], 0, _fitting(whole[:LONGEST_VALUE])
    for start, end in masks.find(whole[:_SCANNED], path):
        if start < cut:
            pieces.append(whole[at:start])
            at = end
    pieces.append(whole[at:cut])
    more = max(0, len(whole) - max(at, cut))
    return TitleValue(path=path, kind="text" if isinstance(value, str) else "literal", pieces=tuple(pieces), more=more)


def _fitting(start: str) -> int:
    """How many of these characters fit into a title. A hidden one takes the room of its marker."""
    room, length = LONGEST_VALUE, 0
    for kind, run in scan(start):
        width = 1 if kind is Kind.PLAIN else _MARKER_WIDTH
        length += min(len(run), room // width)
        if (room := room - width * len(run)) < 0:
            break
    return length


def wording(value: TitleValue) -> str:
    """Writes a value that is neither a text nor a list. Nothing in the result is the agent's own spelling."""
    written = masks.MASK.join(value.pieces)
    match value.kind:
        case "missing":
            return _("missing")
        case "fields":
            return ngettext("%d field", "%d fields", value.more) % value.more
        case "rows":
            return ngettext("%d row", "%d rows", value.more) % value.more
        case "money":
            figure = f"“{_figure(value)}”" if value.is_quoted else _figure(value)
            currency = f"({_('Unknown currency')})" if value.lacks_currency else value.currency
            written = f"{figure} {currency}" if currency else figure
        case "date":
            written = dates.date_text(written, value.unit) or written
    return written + ("…" if value.more else "")


def _figure(value: TitleValue) -> str:
    [written] = value.pieces
    return money.figure_text(written, value.currency, value.minor_units) or written


def as_html(parts: Title) -> SafeString:
    """Each value has a box of its own, which nothing in it can close."""
    return SafeString("".join(text.exact(part) if isinstance(part, str) else _boxed(part) for part in parts))


def _boxed(value: TitleValue) -> str:
    classes = "title-value warn" if value.kind == "missing" or value.lacks_currency else "title-value"
    return f'<bdi class="{classes}" dir="ltr" title="{escape(value.path)}">{_inside(value)}</bdi>'


def _inside(value: TitleValue) -> str:
    more = f" <small>+{value.more}</small>" if value.more else ""
    if value.kind == "list":
        return f"[{', '.join(map(_boxed, value.items))}{more}]"
    if value.kind != "text":
        return escape(wording(value))
    # The sign for a line break stays, and the break itself goes.
    pieces = (text.exact(each).replace("\n", "") for each in value.pieces)
    shown = f'<span class="muted">{masks.MASK}</span>'.join(pieces)
    return f"<q>{shown}{'…' if value.more else ''}</q>{more}"


def for_search(parts: Title) -> str:
    """The title as it reads, and then its large amounts as people type them, without separators."""
    figures = (_figure(part) for part in parts if not isinstance(part, str) and part.kind == "money")
    words = "".join(part if isinstance(part, str) else _searched(part) for part in parts)
    return " ".join([words, *(each.replace(",", "") for each in figures if "," in each)])


def _searched(value: TitleValue) -> str:
    if value.kind == "list":
        return ", ".join(map(_searched, value.items))
    if value.kind == "money":
        return wording(value.model_copy(update={"is_quoted": False}))
    # PostgreSQL stores no NUL.
    return " ".join(value.pieces).replace("\0", " ") if value.kind == "text" else wording(value)
