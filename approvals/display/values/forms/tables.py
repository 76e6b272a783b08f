"""Shows a list as a table, with its totals. A long one opens on its first rows and on those that stand out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from html import escape
from itertools import chain, groupby, islice, zip_longest
from typing import Any

from django.utils.translation import gettext as _, ngettext

from admission.policy.show import Column, ShownField
from approvals.display.values import json_html, masks, oversized, shapes
from approvals.display.values.forms import marks, money, scalars, totals
from approvals.display.values.text import prose

MOST_CELLS = 100_000
"""A larger table is not totalled."""
_MOST_COLUMNS = 12
_LONGEST_HEADING = 80
_MOST_ROWS_UNFOLDED = 12
_FIRST_ROWS = 3
_MOST_NOTABLE_ROWS = 6
_MOST_NAMED_OUTLIERS = 3
_PLAIN = Column()


def table_html(
    rows: Sequence[Any], name: str, field: ShownField, roots: Mapping[str, Any], among: int, layout: json_html.Layout
) -> str:
    """`name` is the list's key, and `among` is how many values share the page."""
    count = f"<p><b>{escape(ngettext('%d row', '%d rows', len(rows)) % len(rows))}</b></p>"
    if sum(len(row) + 1 if isinstance(row, Mapping | list) else 1 for row in rows[: MOST_CELLS + 1]) > MOST_CELLS:
        return marks.hint([count, marks.tag(_("Too large to total"))]) + oversized.whole(rows, among)
    table = _Table(rows, name, field, roots, layout)
    hint = marks.hint([count, *table.summary()])
    if len(rows) * len(table.keys) * among <= oversized.MOST_ELEMENTS and not oversized.too_large(rows, among):
        return hint + table.whole()
    return hint + table.excerpt(among) + oversized.whole(rows, among)


class _Table:
    """Its rows are objects, lists or single values, as most of them are. Any other row spans the columns."""

    def __init__(
        self, rows: Sequence[Any], name: str, field: ShownField, roots: Mapping[str, Any], layout: json_html.Layout
    ) -> None:
        self._rows, self._name, self._roots, self._layout = rows, name, roots, layout
        self._columns = field.columns or {}
        [(self._shape, _count)] = Counter(map(_shape, rows)).most_common(1)
        self._cells = {place: cells_of(row) for place, row in enumerate(rows) if _shape(row) == self._shape}
        self._uses = Counter(chain.from_iterable(self._cells.values()))
        named = [key for key in self._columns if key in self._uses]
        others = (key for key, _count in self._uses.most_common() if key not in named and len(key) <= _LONGEST_HEADING)
        self.keys = named + list(islice(others, max(0, _MOST_COLUMNS - len(named))))
        found = ((key, totals.of(self._values(key), self._name_of(key), self._column(key))) for key in self.keys)
        self._totals = {key: total for key, total in found if total}
        self._outliers = {key: set(total.outliers) for key, total in self._totals.items()}
        self._has_others = len(self._uses) > len(self.keys)
        self._width = max(1, len(self.keys) + self._has_others)

    def summary(self) -> Iterator[str]:
        for key, total in self._totals.items():
            yield self._total(key, total)
        for key, total in self._totals.items():
            for place in total.outliers[:_MOST_NAMED_OUTLIERS]:
                words = escape(_("Row %(row)d stands out: %(column)s is %(value)s, and the median is %(median)s."))
                value, median = self._figure(key, total.numbers[place]), self._figure(key, total.median)
                parts = {"row": place + 1, "column": self._called(key), "value": f"<b>{value}</b>", "median": median}
                yield f'<p class="notice warn">{words % parts}</p>'
            if more := len(total.outliers[_MOST_NAMED_OUTLIERS:]):
                words = ngettext("%d more row stands out.", "%d more rows stand out.", more) % more
                yield f"<p>{marks.tag(words)}</p>"
        if self._totals and self._mixes_currencies():
            yield f"<p>{marks.tag(_('The rows name different currencies, which a total ignores'), 'danger')}</p>"
        if odd := len(self._irregular()):
            words = ngettext("%d row has other fields than most", "%d rows have other fields than most", odd) % odd
            yield f"<p>{marks.tag(words)}</p>"

    def whole(self) -> str:
        count = len(self._rows)
        if count <= _MOST_ROWS_UNFOLDED:
            return self._html("".join(map(self._row, range(count))))
        marked = (place for place, row in enumerate(self._rows) if json_html.marker_kinds(row))
        words = escape(ngettext("Show all %d row", "Show all %d rows", count) % count)
        # A checkbox, so that unfolding needs no script.
        switch = f'<label class="all-rows"><input type="checkbox" autocomplete="off"> {words}</label>'
        return self._html(self._body(self._notable(list(islice(marked, 2))), folded=True), switch)

    def excerpt(self, among: int) -> str:
        """Shows only the notable rows, for a table that is too large to lay out."""
        share = among * (_FIRST_ROWS + _MOST_NOTABLE_ROWS)
        places = {place for place in self._notable([]) if not oversized.too_large(self._rows[place], share)}
        return masks.repeated(self._html(self._body(places, folded=False))) if places else ""

    def _values(self, key: str) -> dict[int, Any]:
        return {place: cells[key] for place, cells in self._cells.items() if key in cells}

    def _column(self, key: str) -> Column:
        return self._columns.get(key, _PLAIN)

    def _name_of(self, key: str) -> str:
        return key if self._shape == "objects" else self._name

    def _mixes_currencies(self) -> bool:
        """Whether the rows disagree with each other, or with the currencies in which their amounts are shown."""
        shown = {code for key in self._totals if (code := self._column(key).currency_in(self._roots))}
        keys = (key for key in self._uses if shapes.normalized(key) in ("currency", "currencycode"))
        values = (each for key in islice(keys, _MOST_COLUMNS) for each in self._values(key).values())
        named = {str(each).upper() for each in values if each is not None}
        return len(named) > 1 or bool(shown and named - shown)

    def _irregular(self) -> list[int]:
        usual = {key for key, count in self._uses.items() if 2 * count > len(self._cells)}
        return [at for at in range(len(self._rows)) if at not in self._cells or self._cells[at].keys() != usual]

    def _notable(self, marked: list[int]) -> set[int]:
        """Takes rows from each reason in turn, so that many of one kind cannot crowd out another."""
        found = self._totals.values()
        reasons = [*(each.outliers or [each.largest] for each in found), *(each.left_out for each in found)]
        turns = zip_longest(*(each[:_MOST_NOTABLE_ROWS] for each in (*reasons, marked, self._irregular())))
        places = dict.fromkeys(place for turn in turns for place in turn if place is not None)
        return {*range(min(_FIRST_ROWS, len(self._rows))), *islice(places, _MOST_NOTABLE_ROWS)}

    def _figure(self, key: str, number: Decimal) -> str:
        words = scalars.text(number, self._column(key), self._roots) or money.number_text(number)
        return f'<span class="figure">{escape(words)}</span>'

    def _total(self, key: str, total: totals.Total) -> str:
        largest = {"value": self._figure(key, total.numbers[total.largest]), "row": total.largest + 1}
        parts = [
            escape(_("%(column)s: total %(sum)s"))
            % {"column": self._called(key), "sum": f"<b>{self._figure(key, total.sum)}</b>"},
            "\N{MIDDLE DOT}",
            escape(_("largest %(value)s in row %(row)d")) % largest,
        ]
        if count := len(self._rows) - len(total.numbers):
            parts.append(marks.tag(ngettext("Leaves out %d row", "Leaves out %d rows", count) % count))
        return f"<p>{' '.join(parts)}</p>"

    def _called(self, key: str) -> str:
        if label := self._column(key).label:
            return prose(label)
        if self._shape == "objects":
            return json_html.key_html(key)
        return escape(_("Column %s") % key if self._shape == "lists" else _("Value"))

    def _html(self, body: str, switch: str = "") -> str:
        headings = [f'<th scope="col"{self._style(key)}>{self._heading(key)}</th>' for key in self.keys]
        if self._has_others or not self.keys:
            headings.append(f'<th scope="col">{escape(_("Other fields"))}</th>')
        head = f'<tr><th scope="col" class="place">#</th>{"".join(headings)}</tr>'
        return (
            f'<div class="tabled of-{self._shape}">{switch}<div class="table-frame" tabindex="0">'
            f"<table><thead>{head}</thead><tbody>{body}</tbody></table></div></div>"
        )

    def _heading(self, key: str) -> str:
        label = self._column(key).label
        return marks.labelled(label, (key,)) if self._shape == "objects" else self._called(key)

    def _style(self, key: str, place: int | None = None) -> str:
        if key not in self._totals:
            return ""
        return ' class="quantity outlier"' if place in self._outliers[key] else ' class="quantity"'

    def _body(self, shown: set[int], *, folded: bool) -> str:
        parts = []
        for is_shown, group in groupby(range(len(self._rows)), shown.__contains__):
            places = list(group)
            if not is_shown:
                words = escape(ngettext("%d more row", "%d more rows", len(places)) % len(places))
                parts.append(f'<tr class="gap"><td colspan="{self._width + 1}">{words}</td></tr>')
            if is_shown or folded:
                parts += [self._row(place, "" if is_shown else "folded") for place in places]
        return "".join(parts)

    def _row(self, place: int, style: str = "") -> str:
        cells = self._cells.get(place)
        if cells is None:
            html = (
                f'<td class="spanning" colspan="{self._width}">{self._layout.html(self._rows[place], self._name)}</td>'
            )
        else:
            html = "".join(
                f"<td{self._style(key, place)}>{self._cell(key, cells[key]) if key in cells else ''}</td>"
                for key in self.keys
            )
            if self._has_others or not self.keys:
                others = {key: value for key, value in cells.items() if key not in self.keys}
                html += f'<td class="others">{self._layout.html(others) if others else ""}</td>'
        return f'<tr class="{style}"><th scope="row" class="place">{place + 1}</th>{html}</tr>'

    def _cell(self, key: str, value: Any) -> str:
        column, exact = self._column(key), self._layout.html(value, self._name_of(key))
        return scalars.html(value, column, self._roots, exact) if column.form else exact


def _shape(row: Any) -> str:
    return "lists" if isinstance(row, list) else "objects" if isinstance(row, dict) else "values"


def cells_of(row: Any) -> Mapping[str, Any]:
    if isinstance(row, list):
        return {str(place): value for place, value in enumerate(row, 1)}
    return row if isinstance(row, dict) else {"1": row}
