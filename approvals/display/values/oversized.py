"""Shows values that are too large to lay out: whole, as bare text in which nothing can hide."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from html import escape
from itertools import islice
from typing import Any

import simplejson
from django.utils.translation import gettext as _

from approvals.display.values import masks
from approvals.display.values.scan import Kind, scan

# More elements than this would stall a browser.
MOST_ELEMENTS = 8_000
_MOST_CHARACTERS = 200_000
_MOST_MASKS = 500
_PART = 8_000
# Asking whether something is a Mapping is slow, and most items are one of these.
_LEAVES = (str, int, Decimal)
_SPACES = re.compile(" {40,}")


def walk(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        item = pending.pop()
        yield item
        if isinstance(item, _LEAVES):
            continue
        if isinstance(item, Mapping):
            pending += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            pending += item


def too_large(value: Any, among: int = 1) -> bool:
    """Whether laying the value out could stall a browser. `among` is how many values share the page."""
    elements = characters = 0
    for item in walk(value):
        elements += 1
        if isinstance(item, str):
            characters += len(item)
            if characters * among > _MOST_CHARACTERS:
                return True
            markers = sum(kind is not Kind.PLAIN for kind, _piece in islice(scan(item), 2 * MOST_ELEMENTS + 2))
            elements += item.count("\n") + item.count("\t") + markers
        if elements * among > MOST_ELEMENTS:
            return True
    return False


def ascii_json(value: Any, indent: int | None = None) -> str:
    return simplejson.dumps(value, use_decimal=True, ensure_ascii=True, indent=indent).replace("\x7f", "\\u007f")


def whole(value: Any, among: int = 1) -> str:
    """Returns the HTML of the whole value as ASCII JSON."""
    # Escaped, a long run of spaces cannot pass for the end.
    text = _SPACES.sub(lambda run: "\\u0020" * len(run[0]), ascii_json(value))
    note = _("Too large to lay out. This is all of it, as %d characters of JSON.") % len(text)
    return bare(text, escape(note), among)


def bare(text: str, caption: str, among: int = 1) -> str:
    """Returns the HTML of a text that needs no marker, with its secrets masked. `caption` is HTML."""
    secrets, most = masks.find(text), max(1, _MOST_MASKS // among)
    if len(secrets) > most:
        caption += " " + escape(_("Only the first %d secrets are masked.") % most)
    parts = "".join(f'<span class="stretch">{html}</span>' for html in _parts(text, secrets[:most]))
    return f'<p class="size">{caption}</p><pre class="bulk" tabindex="0">{parts}</pre>'


def _parts(text: str, secrets: list[tuple[int, int]]) -> Iterator[str]:
    """Splits the HTML so that a browser lays out only what is in view: at a line end if possible, never in a mask."""
    pending, position = secrets[::-1], 0
    while position < len(text):
        limit = position + _PART
        stop = limit if limit >= len(text) else text.rfind("\n", position, limit) + 1 or limit
        html = ""
        while pending and pending[-1][0] < stop:
            start, end = pending.pop()
            html += escape(text[position:start], quote=False) + masks.masked(escape(text[start:end]), end - start)
            position = end
        yield html + escape(text[position:stop], quote=False)
        position = max(position, stop)
