"""Lays out charts for the templates to draw as SVG.

Lengths are percentages and there is no viewBox, so that bars stretch with the page and text keeps its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

_BAR = 0.74
_MOST_LABELS = 7


@dataclass(frozen=True)
class Series:
    name: str
    """Its class in insights.css."""
    label: str


@dataclass(frozen=True)
class Row:
    label: str
    values: Sequence[int]
    """One for each series."""

    @property
    def total(self) -> int:
        return sum(self.values)


@dataclass(frozen=True)
class Part:
    series: Series
    value: int
    start: str
    length: str


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    rows: Sequence[Row]

    @property
    def total(self) -> int:
        return sum(row.total for row in self.rows)

    @property
    def legend(self) -> list[tuple[Series, int]]:
        return [(series, sum(row.values[place] for row in self.rows)) for place, series in enumerate(self.series)]

    @property
    def bars(self) -> list[tuple[Row, list[Part]]]:
        """The rows as horizontal bars, with the longest as wide as the chart."""
        longest = self._highest
        return [(row, self._parts(row, longest, upright=False)) for row in self.rows]

    @property
    def columns(self) -> list[dict[str, object]]:
        slot, top = 1 / len(self.rows), self._ticks[-1]
        every = 1 if len(self.rows) <= _MOST_LABELS else 7 * -(-len(self.rows) // (7 * _MOST_LABELS))
        # Labels are counted from the end, so that today always has one.
        last = len(self.rows) - 1
        return [
            {
                "row": row,
                "parts": self._parts(row, top, upright=True),
                "left": _percent(slot * (place + (1 - _BAR) / 2)),
                "middle": _percent(slot * (place + 0.5)),
                "width": _percent(slot * _BAR),
                "has_label": (last - place) % every == 0,
                "is_minor": (last - place) // every % 2,
            }
            for place, row in enumerate(self.rows)
        ]

    @property
    def grid(self) -> list[tuple[int, str]]:
        ticks = self._ticks
        return [(tick, _percent(1 - tick / ticks[-1])) for tick in ticks]

    @property
    def _highest(self) -> int:
        return max([1, *(row.total for row in self.rows)])

    @property
    def _ticks(self) -> range:
        highest = self._highest
        steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        step = next(each for each in steps if each * 4 >= highest)
        return range(0, highest + step, step)

    def _parts(self, row: Row, whole: int, *, upright: bool) -> list[Part]:
        parts, reached = [], 0
        for series, value in zip(self.series, row.values, strict=True):
            start = 1 - (reached + value) / whole if upright else reached / whole
            reached += value
            if value:
                parts.append(Part(series, value, _percent(start), _percent(value / whole)))
        return parts


def _percent(share: float) -> str:
    return f"{share * 100:.2f}%"
