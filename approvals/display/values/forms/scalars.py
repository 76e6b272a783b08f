"""Reads a single value in the form that its field or column names."""

from collections.abc import Mapping
from html import escape
from typing import Any

from admission.policy.show import Column, Form
from approvals.display.values.forms import dates, marks, money


def text(value: Any, column: Column, roots: Mapping[str, Any]) -> str | None:
    """Returns an amount or a date as plain text. It is None for any other form, and for a value that does not fit."""
    if column.form is Form.MONEY:
        return money.money_text(value, column.currency_in(roots), bool(column.minor_units))
    return dates.date_text(value, column.unit) if column.form is Form.DATE else None


def formed(value: Any, column: Column, roots: Mapping[str, Any]) -> str:
    """Returns the HTML of `text`, or nothing."""
    words = text(value, column, roots)
    return f'<span class="formed {column.form}">{escape(words)}</span>' if words else ""


def mark(value: Any, column: Column, roots: Mapping[str, Any]) -> str:
    """Returns the HTML of what is odd about an amount or a date, or nothing."""
    if column.form is Form.DATE:
        return marks.tag(dates.remark(value, column.unit))
    if column.form is Form.MONEY and (column.currency or money.number(value) is None):
        return marks.tag(money.remark(value, column.currency_in(roots), bool(column.minor_units)))
    return ""
