"""Finds the lines that many letters have in common, as those do that were filled in from one pattern."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from admission.policy.show import Form
from approvals.display.comparison.cells import Cell
from approvals.display.comparison.entries import Place
from approvals.display.values import json_html, lines, shapes
from approvals.display.values.forms import html_text

_MOST_GAPS = 4


@dataclass(frozen=True)
class Pattern:
    """Lines are compared as they are drawn, so each keeps the markers and masks that it has in its whole letter."""

    common: tuple[str | None, ...]
    """The HTML of each line, or None for a gap that each row fills."""
    drawn: Mapping[Cell, list[str]]

    @property
    def gaps(self) -> list[int]:
        return [at for at, line in enumerate(self.common) if line is None]

    @property
    def html(self) -> SafeString:
        def gap(at: int) -> str:
            return f'<span class="tag info gap">{escape(_("%s: see each row") % line_name(at))}</span>'

        return _letter("".join(f'<p dir="auto">{line or gap(at)}</p>' for at, line in enumerate(self.common)))

    def fits(self, cell: Cell | None) -> bool:
        own = self.drawn.get(cell, []) if cell else []
        return len(own) == len(self.common) and all(line in (None, own[at]) for at, line in enumerate(self.common))

    def filling(self, cell: Cell, gap: int) -> SafeString:
        return _letter(f'<p dir="auto">{self.drawn[cell][gap]}</p>', "filling")

    def departure(self, cell: Cell) -> SafeString:
        """Draws a value that does not fit. A letter has those lines marked that the others do not share."""
        if cell not in self.drawn:
            return cell.html
        common = set(self.common)
        rows = (f'<p dir="auto" class="{"" if line in common else "departs"}">{line}</p>' for line in self.drawn[cell])
        return SafeString(f'<p class="size">{json_html.size_label(cell.value, "")}</p>{_letter("".join(rows))}')


def line_name(at: int) -> str:
    return _("line %d") % (at + 1)


def pattern(place: Place, cells: Mapping[int, Cell], count: int) -> Pattern | None:
    """Returns the pattern that most of the `count` rows fit, unless all are the same anyway."""
    distinct = set(cells.values())
    letters = [cell for cell in cells.values() if _is_letter(place, cell)]
    if len(distinct) == 1 or 2 * len(letters) <= count:
        return None
    drawn = {cell: [line.html for line in lines.styled(cell.value, natural=True)] for cell in set(letters)}
    [(length, _uses)] = Counter(len(drawn[cell]) for cell in letters).most_common(1)
    alike = [drawn[cell] for cell in letters if len(drawn[cell]) == length]
    usual = (Counter(column).most_common(1)[0] for column in zip(*alike, strict=True))
    found = Pattern(tuple(line if 4 * uses >= 3 * len(alike) else None for line, uses in usual), drawn)
    is_worth_it = len(found.gaps) <= min(_MOST_GAPS, length - 1) and 2 * sum(map(found.fits, letters)) > count
    return found if is_worth_it else None


def _is_letter(place: Place, cell: Cell) -> bool:
    form = cell.field.form
    is_prose = form is Form.EMAIL or (form is None and place.is_data and shapes.is_prose(place.path[-1]))
    is_text = isinstance(cell.value, str) and "\n" in cell.value
    # A link, or the preview of HTML, would be lost between the lines.
    return is_prose and is_text and not cell.field.link and not html_text.is_html(cell.value)


def _letter(html: str, style: str = "") -> SafeString:
    return SafeString(f'<div class="letter {style}">{html}</div>')
