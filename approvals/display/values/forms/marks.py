"""The small parts that the forms share."""

from collections.abc import Iterable, Sequence
from html import escape

from django.utils.translation import gettext as _

from approvals.display.values import json_html, lines, masks
from approvals.display.values.text import prose

_MOST_NAMES = 8
_LONGEST_NAME = 80


def tag(words: str, tone: str = "warn") -> str:
    return f'<span class="tag {tone}">{escape(words)}</span>' if words else ""


def hint(parts: Iterable[str]) -> str:
    """Wraps what Secondkey says about a value, as opposed to the value itself."""
    return f'<div class="gloss">{masks.repeated(" ".join(filter(None, parts)))}</div>'


def labelled(label: str | None, path: Sequence[str]) -> str:
    """Names a value. Its key stays beside a label that differs, since diffs and the form for edits use the key."""
    keys = f'<span class="path">{".".join(map(json_html.key_html, path))}</span>'
    if not label:
        return keys
    return f'<span class="label">{prose(label)}</span>' + ("" if [label.lower()] == list(path) else f" {keys}")


def names(found: Sequence[str]) -> str:
    """Lists the first few names that were read out of a value, and counts the others."""
    shown = [f"<code>{lines.inline(name)}</code>" for name in found[:_MOST_NAMES] if len(name) <= _LONGEST_NAME]
    more = len(found) - len(shown)
    return ", ".join(shown) + (" " + escape(_("and %d more") % more) if more else "")
