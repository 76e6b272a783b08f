"""The form for a tool's `show`: its title, and a row for each field and for each column of a table."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from admission.base.errors import Invalid
from admission.policy.show import Column, Dialect, Form, Show, ShownField, TimeUnit
from approvals.display.wording.reasons import translated
from approvals.web.editor.fields import Text, autocomplete
from approvals.web.editor.item_forms import MOST_ROWS, ItemForm

COLUMN_OF = "[]."
"""Joins a table's path and a column's name, as in `args.rows[].amount`."""
_FORMS = {
    Form.MONEY: _("An amount of money"),
    Form.DATE: _("A date or time"),
    Form.EMAIL: _("An email"),
    Form.SQL: _("An SQL statement"),
    Form.TABLE: _("A table"),
}
_UNITS = {TimeUnit.SECONDS: _("Seconds since 1970"), TimeUnit.MILLISECONDS: _("Milliseconds since 1970")}
_KEYS_OF_FORM = {Form.MONEY: ("currency", "minor_units"), Form.DATE: ("unit",), Form.SQL: ("dialect",)}


def _columns() -> dict[str, forms.Field]:
    def choice(label: Any, nothing: Any, choices: dict[Any, Any]) -> forms.Field:
        offered = [("", nothing), *((each.value, words) for each, words in choices.items())]
        return forms.ChoiceField(label=label, choices=offered, required=False)

    return {
        "path": Text(label=_("Argument or fact"), widget=autocomplete("paths")),
        "label": Text(label=_("Label")),
        "as": choice(_("Show it as"), _("The value as sent"), _FORMS),
        "currency": Text(label=_("Currency"), help_text=_("Such as EUR, or args.currency.")),
        "minor_units": forms.BooleanField(label=_("It counts minor units, such as cents"), required=False),
        "unit": choice(_("It is sent as"), _("Text, such as 2031-05-04T10:00Z"), _UNITS),
        "dialect": choice(_("Database"), _("Any"), {each: each.value for each in Dialect}),
        "link": Text(label=_("Link"), widget=forms.TextInput({"autocapitalize": "none", "inputmode": "url"})),
    }


class ShowForm(ItemForm):
    document = Show

    title = Text(
        label=_("Title"),
        help_text=_("Your words, with values in braces: Refund {args.amount} to {facts.order.customer.name}"),
    )

    def prepare(self) -> None:
        self.old_fields: dict[str, Any] = self.initial.get("fields") or {}
        rows = list(_as_rows(self.old_fields))
        self.has_rows = len(rows) <= MOST_ROWS
        if self.has_rows:
            self.add_rows("fields", rows, **_columns())
            self._move_up()

    def _move_up(self) -> None:
        """Swaps what was sent for two rows, if a row's button asks for it."""
        wanted, rows = self.data.get("more"), self.rows["fields"]
        for index in (index for index in range(1, len(rows)) if wanted == f"up-{index}"):
            data: Any = self.data
            for upper, lower in zip(rows[index - 1], rows[index], strict=True):
                data[upper], data[lower] = data.get(lower, ""), data.get(upper, "")
            # The preview builds a second form from the same data.
            data["more"] = ""

    def clean(self) -> dict[str, Any] | None:
        self.shown_fields = self._read_rows() if self.has_rows else self.old_fields
        try:
            self.cleaned_data["title"] = Show.parse({"title": self.cleaned_data.get("title") or None}).title or ""
        except Invalid as refusal:
            self.add_error("title", [translated(error.detail) for error in refusal.errors])
        return super().clean()

    def _read_rows(self) -> dict[str, Any]:
        read: dict[str, Any] = {}
        given, columns = set(), list(_columns())
        for index, names in enumerate(self.rows["fields"]):
            if self.errors.keys() & set(names):
                continue
            typed = {column: self.cleaned_data[name] for column, name in zip(columns, names, strict=True)}
            # Emptying its path removes a field. In a new row, the path was forgotten.
            if not typed["path"] and (self.initial.get(names[0]) or not any(typed.values())):
                continue
            table, is_column, column = typed["path"].partition(COLUMN_OF)
            if is_column and typed["link"]:
                self.add_error(f"link_{index}", _("A column cannot be a link."))
                continue
            try:
                [path] = Show.parse({"fields": {table: None}}).fields or {}
                written = _written(Column if is_column else ShownField, typed)
            except Invalid as refusal:
                for error in refusal.errors:
                    at = error.path[0] if error.path and error.path[0] in typed else "path"
                    self.add_error(f"{at}_{index}", translated(error.detail))
                continue
            if (path, column) in given:
                self.add_error(names[0], _("This value already has a row."))
            elif not is_column:
                read[path] = written
            elif column and read.get(path, {}).get("as") == Form.TABLE:
                read[path].setdefault("columns", {})[column] = written
            else:
                self.add_error(names[0], _("A column's row comes after that of its table, and names the column."))
            given.add((path, column))
        return read

    def changes(self) -> dict[str, Any]:
        has_new_rows = self.has_rows and self.rows_changed("fields")
        title = {"title": self.cleaned_data["title"] or None} if "title" in self.changed_data else {}
        return title | ({"fields": self.shown_fields or None} if has_new_rows else {})

    def show(self) -> Show:
        return Show.parse({"title": self.cleaned_data["title"] or None, "fields": self.shown_fields})


def paths_of(fields: dict[str, Any]) -> list[str]:
    return [row["path"] for row in _as_rows(fields)]


def _as_rows(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for path, field in (Show.parse({"fields": fields}).fields or {}).items():
        columns = {f"{path}{COLUMN_OF}{name}": each for name, each in (field.columns or {}).items()}
        for name, each in ({path: field} | columns).items():
            yield each.model_dump(mode="json", exclude_none=True) | {"path": name}


def _written(document: type[Column], typed: dict[str, Any]) -> dict[str, Any]:
    """Returns what the file says for one row. The fields that its form has no use for are hidden, and do not count."""
    keys = ("label", "as", *_KEYS_OF_FORM.get(typed["as"], ()), "link")
    return document.parse({key: typed[key] for key in keys if typed[key]}).model_dump(mode="json", exclude_none=True)
