"""Finds the amounts in a card's `money` fields and columns, and adds them up exactly, each currency by itself."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from django.utils.translation import ngettext

from admission.policy.show import Column, Form
from approvals.display.comparison.entries import Origin, Part, Place
from approvals.display.values import masks
from approvals.display.values.forms import money, tables


class Amount(NamedTuple):
    place: Place
    """That of a table's column ends in the column's name."""
    label: str
    currency: str | None
    number: Decimal | None
    """In whole units. It is None if the amount or its currency cannot be read."""


@dataclass(frozen=True)
class Total:
    label: str
    sums: list[tuple[Decimal, str | None]]
    """Each with its currency. Negative amounts have a sum of their own, or one could hide a large payment."""
    left_out: int
    is_argument: bool
    """If not, it adds up looked-up facts, which the actions do not pay."""

    @property
    def text(self) -> str:
        figures = "; ".join(written(number, currency) for number, currency in self.sums)
        unread = ngettext("%d amount cannot be added", "%d amounts cannot be added", self.left_out) % self.left_out
        return figures if not self.left_out else f"{figures} ({unread})" if figures else unread


def written(number: Decimal, currency: str | None) -> str:
    # A sum may have more digits than any single amount is allowed.
    return money.money_text(number, currency) or f"{money.number_text(number)} {currency or ''}".strip()


def within(part: Part, roots: Mapping[str, Any]) -> Iterator[Amount]:
    place, value, field = part
    if field.form is Form.MONEY:
        yield _amount(place, value, field, roots)
    elif field.form is Form.TABLE and isinstance(value, list):
        for name, column in (field.columns or {}).items():
            if column.form is Form.MONEY:
                inner = Place(place.origin, (*place.path, name))
                yield from (_amount(inner, tables.cells_of(row).get(name), column, roots) for row in value)


def _amount(place: Place, value: Any, column: Column, roots: Mapping[str, Any]) -> Amount:
    currency = column.currency_in(roots)
    is_unclear = bool(column.currency and not currency) or masks.names_a_secret(place.path[-1])
    number = None if is_unclear else money.amount_of(value, currency, bool(column.minor_units))
    return Amount(place, column.label or ".".join(place.path), currency, number)


def totals(amounts: Iterable[Amount]) -> list[Total]:
    by_place: dict[Place, list[Amount]] = {}
    for each in amounts:
        by_place.setdefault(each.place, []).append(each)
    return [_total(found) for found in sorted(by_place.values(), key=lambda found: found[0].place.origin)]


def _total(amounts: list[Amount]) -> Total:
    sums: dict[tuple[str, bool], Decimal] = {}
    for each in amounts:
        if each.number is not None:
            key = (each.currency or "", each.number < 0)
            sums[key] = money.EXACT.add(sums.get(key, Decimal(0)), each.number)
    return Total(
        label=amounts[0].label,
        sums=[(number, currency or None) for (currency, _is_negative), number in sorted(sums.items())],
        left_out=sum(each.number is None for each in amounts),
        is_argument=amounts[0].place.origin is Origin.ARGUMENT,
    )
