"""Reads a single value in the form that its field or column names."""

from collections.abc import Mapping
from html import escape
from typing import Any

from django.utils.translation import gettext as _

from admission.policy.show import Column, Form
from approvals.display.values import json_html
from approvals.display.values.forms import dates, marks, money


def text(value: Any, column: Column, roots: Mapping[str, Any]) -> str | None:
    """Returns an amount or a date as plain text. It is None for any other form, and for a value that does not fit."""
    if column.form is Form.MONEY:
        return money.money_text(value, column.currency_in(roots), bool(column.minor_units))
    return dates.date_text(value, column.unit) if column.form is Form.DATE else None


def html(value: Any, column: Column, roots: Mapping[str, Any], exact: str) -> str:
    """Renders an amount or a date. `exact` is the HTML of the value as it was sent."""
    if json_html.mask_count(exact):
        return exact
    mark = _mark(value, column, roots)
    if (words := text(value, column, roots)) is None:
        return f"{exact} {mark}"
    formed = f'<span class="formed {column.form}">{escape(words)}</span> {mark}'
    # Such an amount already shows every digit that was sent.
    if column.form is Form.MONEY and not column.minor_units and not isinstance(value, str):
        return formed
    return f'{formed} <span class="as-sent"><span>{escape(_("sent as"))}</span> {exact}</span>'


def _mark(value: Any, column: Column, roots: Mapping[str, Any]) -> str:
    if column.form is Form.DATE:
        return marks.tag(dates.remark(value, column.unit))
    if column.form is Form.MONEY and (column.currency or money.number(value) is None):
        return marks.tag(money.remark(value, column.currency_in(roots), bool(column.minor_units)))
    return ""
