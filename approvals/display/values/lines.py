"""Renders text as lines with colours, masks and markers. Colours only name spans, so they cannot alter the text."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from approvals.display.values import masks
from approvals.display.values.scan import Kind, scan
from approvals.display.values.text import exact_plain, marker, with_blank_signs


class Style(NamedTuple):
    start: int
    end: int
    name: str


class Line(NamedTuple):
    number: int
    html: str


def styled(text: str, styles: Sequence[Style] = (), *, name: str = "", natural: bool = False) -> list[Line]:
    """Renders each line. `styles` must be in order and disjoint. `natural` text keeps its own writing direction."""
    lines: list[Line] = []
    number = following = 1
    parts: list[str] = []
    for piece, html in _fragments(text, styles, name, natural):
        parts.append(html)
        if breaks := piece.count("\n"):
            following += breaks
            lines.append(Line(number, "".join(parts)))
            number, parts = following, []
    return [*lines, Line(number, "".join(parts))] if parts else lines


def inline(text: str, styles: Sequence[Style] = (), *, name: str = "", natural: bool = False) -> str:
    return "".join(line.html for line in styled(text, styles, name=name, natural=natural))


def row(html: str, *numbers: int | str, tone: str = "", sign: str = "") -> str:
    gutter = "".join(f'<i class="number" data-number="{number}"></i>' for number in numbers)
    signed = f'<b class="sign">{sign}</b>' if sign else ""
    return f'<div class="line {tone}">{gutter}{signed}<code>{html}</code></div>'


def _fragments(text: str, styles: Sequence[Style], name: str, natural: bool) -> Iterator[tuple[str, str]]:
    """Yields each piece of the text with its HTML. A line ends only where a piece does."""
    secrets = masks.find(text, name)[::-1]
    pending = list(styles)[::-1]
    position = 0
    for kind, piece in scan(text):
        end = position + len(piece)
        if kind is not Kind.PLAIN:
            yield piece, marker(kind, piece)
            position = end
        line_end = position
        while position < end:
            if line_end <= position:
                line_end = text.find("\n", position, end) + 1 or end
            while pending and pending[-1].end <= position:
                pending.pop()
            while secrets and secrets[-1][1] <= position:
                secrets.pop()
            if secrets and secrets[-1][0] <= position:
                stop = min(secrets[-1][1], end)
                html = masks.masked(escape(text[position:stop]), stop - position)
                style = next((each.name for each in pending[-1:] if each.start < stop), "")
            else:
                stop, style = min(line_end, secrets[-1][0] if secrets else end), ""
                if pending and pending[-1].start <= position:
                    stop, style = min(stop, pending[-1].end), pending[-1].name
                elif pending:
                    stop = min(stop, pending[-1].start)
                html = with_blank_signs(escape(text[position:stop])) if natural else exact_plain(text[position:stop])
            yield text[position:stop], f'<span class="{style}">{html}</span>' if style else html
            position = stop
