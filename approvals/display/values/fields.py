"""Lays out arguments or facts as a tool's `show` says: its fields first, and then every other value."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any
from urllib.parse import urlsplit

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _, pgettext

from admission.policy.placeholders import ABSENT, value_at
from admission.policy.show import Form, Show, ShownField
from approvals.display.values import json_html, oversized, shapes
from approvals.display.values.forms import emails, marks, scalars, sql, tables

Path = tuple[str, ...]
_PLAIN = ShownField()
_MOST_MAIL_PARTS = 30


def object_html(root: str, roots: Mapping[str, Any], show: Show | None) -> SafeString:
    """Renders all that lies under a path such as `args` or `facts.order`."""
    members, named = value_at(root, roots), (show.fields if show else None) or {}
    fields = {
        tuple(path.removeprefix(root).split(".")[1:]): field
        for path, field in named.items()
        if f"{path}.".startswith(f"{root}.") and value_at(path, roots) is not ABSENT
    }
    if not fields:
        return json_html.value_html(members)
    rows = _Rows(root, fields, roots)
    html = f'<dl class="object labelled">{"".join(rows.each())}</dl>'
    rest = {} if () in rows.shown else _without(members, rows.shown)
    return SafeString(html + (json_html.value_html(rest) if rest else ""))


def field_html(value: Any, field: ShownField | None, roots: Mapping[str, Any], name: str = "") -> SafeString:
    """Renders one value in its field's form, with its link. `name` is its key, which guides the masks."""
    return SafeString(_Forms(roots, 1).html(value, field or _PLAIN, name))


class _Forms:
    """Renders values in their forms. Each gets one of `among` shares of what a page can hold."""

    def __init__(self, roots: Mapping[str, Any], among: int) -> None:
        self._roots, self._among, self._layout = roots, among, json_html.Layout()
        self._sql_left = sql.LONGEST

    def html(self, value: Any, field: ShownField, name: str, holder: Mapping[str, Any] | None = None) -> str:
        """`holder` is the object of which the value is a member."""
        return self._formed(value, field, name, holder) + self._link(field)

    def mail(self, members: Mapping[str, Any], fields: Mapping[str, ShownField]) -> str:
        """Shows the members that have `fields`. All recipients are counted, wherever they are shown."""
        # The parts that have no field of their own were not counted among those who share the page.
        values = [members[key] for key in fields]
        large = 0 if self.fits(values) else sum(oversized.too_large(each, self._among * len(values)) for each in values)
        forms = _Forms(self._roots, self._among * large) if large > 1 else self
        unnamed = [key for key in fields if not emails.part_of(key) and fields[key].form is Form.EMAIL]
        parts = {key: "to" if emails.is_address(members[key]) else "body" for key in unnamed}
        rows = []
        for key in sorted(fields, key=lambda key: emails.rank(key, parts.get(key, "subject"))):
            value, field = members[key], fields[key]
            is_body = parts.get(key, emails.part_of(key)) == "body" and isinstance(value, str) and value
            html = forms._body(value) if is_body else forms._exact(value, key)
            rows.append(labelled_row(field.label or emails.label(key), (key,), html + self._link(field)))
        hint = emails.recipients_hint(members, [members[key] for key in parts if parts[key] == "to"])
        return f'{hint}<dl class="object mail">{"".join(rows)}</dl>'

    def fits(self, value: Any) -> bool:
        return not oversized.too_large(value, self._among)

    def _formed(self, value: Any, field: ShownField, name: str, holder: Mapping[str, Any] | None) -> str:
        match field.form, value:
            case Form.TABLE, [_, *_]:
                return tables.table_html(value, name, field, self._roots, self._among, self._layout)
            case Form.EMAIL, dict() if 0 < len(value) <= _MOST_MAIL_PARTS:
                return self.mail(value, dict.fromkeys(value, _PLAIN))
            case Form.EMAIL, _ if emails.is_address(value):
                return self._exact(value, name)
            case Form.EMAIL, str() if value:
                return emails.headers_hint(value) + self._body(value)
            case Form.SQL, _ if text := sql.text_of(value):
                return self._sql(value, text, field, name)
        exact = self._exact(value, name, holder)
        if field.form in (Form.MONEY, Form.DATE):
            return scalars.html(value, field, self._roots, exact)
        return marks.hint([marks.tag(_misfit(field.form))]) + exact if field.form and value else exact

    def _link(self, field: ShownField) -> str:
        if not (address := field.link_in(self._roots)):
            return ""
        words = escape(_("Open at %s") % urlsplit(address).netloc)
        return f' <a class="outward" href="{escape(address)}" target="_blank" rel="noopener noreferrer">{words}</a>'

    def _exact(self, value: Any, name: str, holder: Mapping[str, Any] | None = None) -> str:
        if not self.fits(value):
            return oversized.whole(value, self._among)
        return next(self._layout.each_member(holder, [name])) if holder else self._layout.html(value, name)

    def _body(self, text: str) -> str:
        return emails.body_html(text, self._among) if self.fits(text) else oversized.whole(text, self._among)

    def _sql(self, value: Any, text: str, field: ShownField, name: str) -> str:
        hint = sql.hint(value, field.dialect, self._sql_left)
        self._sql_left -= len(text) if len(text) <= self._sql_left else 0
        if isinstance(value, str) and self.fits(value):
            return hint + self._layout.text(value, name, "sql", as_lines=True)
        return hint + self._exact(value, "sql")


class _Rows:
    """Makes a row for each field, but one for a whole mail, and one for a text and its replacement."""

    def __init__(self, root: str, fields: Mapping[Path, ShownField], roots: Mapping[str, Any]) -> None:
        self._root, self._fields, self._roots = root, fields, roots
        is_large = oversized.too_large([self._at(path) for path in fields])
        self._forms = _Forms(roots, self._sharers() if is_large else 1)
        self.shown: set[Path] = set()

    def each(self) -> Iterator[str]:
        for path, field in self._fields.items():
            if path not in self.shown:
                yield self._mail(path, field) or self._edit(path, field) or self._single(path, field)

    def _sharers(self) -> int:
        return max(1, sum(oversized.too_large(self._at(path), len(self._fields)) for path in self._fields))

    def _at(self, path: Path) -> Any:
        return value_at(".".join((self._root, *path)), self._roots)

    def _single(self, path: Path, field: ShownField) -> str:
        self.shown.add(path)
        name, holder = (path[-1], self._at(path[:-1])) if path else ("", None)
        return labelled_row(field.label, path, self._forms.html(self._at(path), field, name, holder))

    def _mail(self, path: Path, field: ShownField) -> str:
        """Joins separate arguments, such as `to`, `subject` and `body`, into one mail."""
        if field.form is not Form.EMAIL or not path or (isinstance(self._at(path), Mapping) and not _is_header(path)):
            return ""
        parent = path[:-1]
        parts: dict[str, ShownField] = {}
        for key, value in self._at(parent).items():
            own = self._fields.get((*parent, key))
            if own is None and emails.part_of(key) and len(parts) < _MOST_MAIL_PARTS:
                parts[key] = _PLAIN
            elif own and own.form is Form.EMAIL and (not isinstance(value, Mapping) or _is_header((key,))):
                parts[key] = own
        if list(parts) == [path[-1]] and not any(_is_header((key,)) for key in self._at(parent)):
            return ""
        self.shown.update((*parent, key) for key in parts)
        return labelled_row(pgettext("mail", "Mail"), parent, self._forms.mail(self._at(parent), parts))

    def _edit(self, path: Path, field: ShownField) -> str:
        holder = self._at(path[:-1])
        keys = shapes.edit_keys(holder) if path else None
        if not keys or path[-1] not in keys or not self._forms.fits([holder[key] for key in keys]):
            return ""
        paths = [(*path[:-1], key) for key in keys]
        fields = [self._fields.get(each, _PLAIN) for each in paths]
        if any(each.form or each.link for each in fields):
            return ""
        self.shown.update(paths)
        old, new = (f"<span>{marks.labelled(each.label, at)}</span>" for each, at in zip(fields, paths, strict=True))
        return json_html.edit_row(old, new, holder[keys[0]], holder[keys[1]])


def _is_header(path: Path) -> bool:
    return emails.part_of(path[-1]) not in (None, "body")


def _misfit(form: Form) -> str:
    return {Form.EMAIL: _("Not a mail"), Form.SQL: _("Could not be read as SQL"), Form.TABLE: _("Not a table")}[form]


def labelled_row(label: str | None, path: Path, html: str) -> str:
    """Returns a row for a `<dl class="object labelled">`. `path` holds the keys that lead to the value."""
    return f'<div class="named"><dt>{marks.labelled(label, path)}</dt><dd>{html}</dd></div>'


def _without(members: Mapping[str, Any], paths: set[Path]) -> dict[str, Any]:
    """Leaves out what the paths name, and any object that has nothing else."""
    rest = dict(members)
    for key in {path[0] for path in paths}:
        inner = {path[1:] for path in paths if path[0] == key}
        if () not in inner and (left := _without(members[key], inner)):
            rest[key] = left
        else:
            del rest[key]
    return rest
