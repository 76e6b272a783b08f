"""JSON values as HTML. Nothing is cut or folded, and no two types look alike."""

from collections.abc import Iterator, Mapping
from html import escape
from itertools import islice
from typing import Any

import simplejson
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from admission import jsontext
from approvals.display.scan import Kind, scan
from approvals.display.text import exact, verbatim

# More elements than this would stall a browser. The value is then shown, still whole, as JSON text.
MOST_ELEMENTS = 20_000
_LONG_TEXT = 400
_MOST_WORDS_IN_A_ROW = 24
_LONGEST_WORD = 80
_QUOTE = '<i class="quote">"</i>'


def value_html(value: Any, name: str = "") -> SafeString:
    if _too_many_elements(value):
        note = escape(_("Too large to lay out. This is all of it, as JSON."))
        return SafeString(f'<p class="size">{note}</p><pre>{verbatim(_json(value, indent=None))}</pre>')
    return SafeString(_html(value))


def raw_json(value: Any) -> SafeString:
    """JSON in plain ASCII, in which every character that could hide is an escape."""
    return SafeString(escape(_json(value, indent=None if _too_many_elements(value) else 2)))


def line_count(value: Any) -> int:
    """How much a fold hides: the lines of a text, or of anything else as JSON."""
    text = value if isinstance(value, str) else _json(value, indent=2)
    return text.rstrip("\n").count("\n") + 1


def disguises(value: Any) -> set[Kind]:
    """The kinds of marker that showing this value needs, in its keys or anywhere else."""
    texts = (leaf for leaf in _walk(value) if isinstance(leaf, str))
    return {kind for text in texts for kind, _piece in scan(text)} - {Kind.PLAIN}


def _json(value: Any, indent: int | None) -> str:
    return simplejson.dumps(value, use_decimal=True, ensure_ascii=True, indent=indent)


def _walk(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        item = pending.pop()
        yield item
        if isinstance(item, Mapping):
            pending += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            pending += item


def _too_many_elements(value: Any) -> bool:
    items = islice(_walk(value), MOST_ELEMENTS + 1)
    return (
        sum(1 + item.count("\n") + item.count("\t") if isinstance(item, str) else 1 for item in items) > MOST_ELEMENTS
    )


def _html(value: Any) -> str:
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, Mapping) and value:
        return _object(value)
    if isinstance(value, list | tuple) and value:
        return _list(value)
    return f'<code class="literal">{escape(jsontext.dumps(value))}</code>'


def _string(text: str) -> str:
    html = f'<code class="string">{_QUOTE}{exact(text)}{_QUOTE}</code>'
    lines = text.count("\n") + 1
    if lines == 1 and len(text) <= _LONG_TEXT:
        return html
    size = ngettext("%d character", "%d characters", len(text)) % len(text)
    if lines > 1:
        size = ngettext("%d line", "%d lines", lines) % lines + ", " + size
    return f'<p class="size">{escape(size)}</p>{html}'


def _object(members: Mapping[str, Any]) -> str:
    rows = "".join(f"<div><dt>{_key(key)}</dt><dd>{_html(value)}</dd></div>" for key, value in members.items())
    return f'<dl class="object">{rows}</dl>'


def _key(key: str) -> str:
    # Quotes show where a key ends, if it is empty or holds blank space.
    quote = "" if key.split() == [key] else _QUOTE
    return f"<code>{quote}{exact(key)}{quote}</code>"


def _list(items: list[Any] | tuple[Any, ...]) -> str:
    layout = "words" if len(items) <= _MOST_WORDS_IN_A_ROW and all(map(_is_word, items)) else "items"
    size = escape(ngettext("list of %d", "list of %d", len(items)) % len(items))
    rows = "".join(f"<li>{_html(item)}</li>" for item in items)
    return f'<p class="size">{size}</p><ol class="{layout}">{rows}</ol>'


def _is_word(item: Any) -> bool:
    if isinstance(item, str):
        return len(item) <= _LONGEST_WORD and "\n" not in item
    return not isinstance(item, Mapping | list | tuple)
