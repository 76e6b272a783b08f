"""Values too large to lay out. They are shown whole, as JSON text in which nothing can hide."""

import re
from collections.abc import Iterator, Mapping
from html import escape
from itertools import islice
from typing import Any

import simplejson
from django.utils.translation import gettext as _

from approvals.display import masks
from approvals.display.scan import Kind, scan

# More elements than this would stall a browser.
MOST_ELEMENTS = 8_000
_MOST_CHARACTERS = 200_000
_MOST_MASKS = 500
_SPACES = re.compile(" {40,}")


def walk(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        item = pending.pop()
        yield item
        if isinstance(item, Mapping):
            pending += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            pending += item


def too_large(value: Any) -> bool:
    elements = characters = 0
    for item in walk(value):
        elements += 1
        if isinstance(item, str):
            characters += len(item)
            if characters > _MOST_CHARACTERS:
                return True
            markers = sum(kind is not Kind.PLAIN for kind, _piece in islice(scan(item), 2 * MOST_ELEMENTS + 2))
            elements += item.count("\n") + item.count("\t") + markers
        if elements > MOST_ELEMENTS:
            return True
    return False


def ascii_json(value: Any, indent: int | None = None) -> str:
    return simplejson.dumps(value, use_decimal=True, ensure_ascii=True, indent=indent).replace("\x7f", "\\u007f")


def whole(value: Any) -> str:
    # Escaped, a long run of spaces cannot pass for the end.
    text = _SPACES.sub(lambda run: "\\u0020" * len(run[0]), ascii_json(value))
    secrets = masks.find(text)
    if len(secrets) > _MOST_MASKS:
        secrets = secrets[:_MOST_MASKS]
        warning = " " + _("Only the first %d secrets are masked.") % _MOST_MASKS
    else:
        warning = ""
    parts, position = [], 0
    for start, end in secrets:
        parts += [escape(text[position:start], quote=False), masks.masked(escape(text[start:end]), end - start)]
        position = end
    note = escape(_("Too large to lay out. This is all of it, as %d characters of JSON.") % len(text) + warning)
    return (
        f'<p class="size">{note}</p><pre class="bulk" tabindex="0">'
        f"{''.join(parts)}{escape(text[position:], quote=False)}</pre>"
    )
