"""Lays a given answer out under the form's own labels. Every part of the value is in some row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from approvals.display.values.forms import dates
from approvals.web.cards.questions.fields import Control, Field, Option


@dataclass(frozen=True)
class Row:
    labels: tuple[str, ...]
    """Those of its field and of the groups around it."""
    key: str
    value: Any
    options: list[Option]
    """What was selected, if the value is nothing but that."""
    when: str | None = None
    """A date or a time as the reader would enter it: in their zone, though it is sent in UTC."""


def of(field: Field, value: Any, labels: tuple[str, ...] = ()) -> Iterator[Row]:
    members = {each.path[-1]: each for each in field.members}
    if members and value and isinstance(value, dict):
        for key, inner in value.items():
            if key in members:
                yield from of(members[key], inner, (*labels, members[key].label))
            else:
                yield Row((*labels, key), key, inner, [])
        return
    known = {each.name: each for each in field.options}
    items = value if field.control is Control.SEVERAL_OF and isinstance(value, list) else [value]
    names = [Option(each).name for each in items]
    options = [known[each] for each in names] if known.keys() >= set(names) else []
    when = dates.date_text(value) if field.control in (Control.DATE, Control.MOMENT) else None
    yield Row(labels, "".join(field.path[-1:]), value, options, when)
