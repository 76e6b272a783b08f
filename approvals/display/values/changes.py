"""Shows how two JSON values differ, as HTML."""

from collections.abc import Callable, Iterator, Mapping
from html import escape
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _, ngettext

from admission.base import jsontext
from approvals.display.values import diffs, oversized
from approvals.display.values.json_html import value_html
from approvals.display.values.text import exact

MOST_LISTED = 200
_SHORT_TEXT = 60
_LONGEST_STEP = 200
_MOST_ALIGNED = 5_000
_ABSENT: Any = object()


class _Change(NamedTuple):
    path: tuple[str | int, ...]
    old: Any
    new: Any


def between(old: Any, new: Any) -> SafeString:
    """Lists the changes, or is empty if the values are the same. Key order does not count, and 1.0 is 1."""
    changes = list(islice(_changes((), old, new), MOST_LISTED + 1))
    if not changes:
        return SafeString("")
    sides = [[*change.path, *(side for side in change[1:] if side is not _ABSENT)] for change in changes]
    if len(changes) <= MOST_LISTED and not oversized.too_large(sides):
        return SafeString(f'<dl class="changes">{"".join(map(_row, changes))}</dl>')
    if len(changes) > MOST_LISTED:
        note = _("More than %d changes. Here are both versions, whole.") % MOST_LISTED
        rows = _entry(escape(note), "", _sides(old, new, oversized.whole))
    else:
        rows = "".join(map(_oversized_row, changes))
    return SafeString(f'<dl class="changes">{rows}</dl>')


def _changes(path: tuple[str | int, ...], old: Any, new: Any) -> Iterator[_Change]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _changes((*path, key), old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        for left, right in _differing_slices(old, new, len(path)):
            for was, now in zip_longest(range(left.start, left.stop), range(right.start, right.stop)):
                pair = _ABSENT if was is None else old[was], _ABSENT if now is None else new[now]
                yield from _changes((*path, was if now is None else now), *pair)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield _Change(path, old, new)


def _differing_slices(old: Any, new: Any, depth: int) -> list[tuple[slice, slice]]:
    """Aligns two lists, so that an inserted item is one change. Each level rereads all below, hence the limits."""
    if depth > 4 or len(old) + len(new) > _MOST_ALIGNED:
        return [(slice(0, len(old)), slice(0, len(new)))]
    found = diffs.segments([*map(jsontext.dumps, old)], [*map(jsontext.dumps, new)])
    return [(left, right) for same, left, right in found if not same]


def _row(change: _Change) -> str:
    path, old, new = change
    name = path[-1] if path and isinstance(path[-1], str) else ""
    if isinstance(old, str) and isinstance(new, str) and (len(old + new) > 2 * _SHORT_TEXT or "\n" in old + new):
        return _entry(_path(path), _kind(change), diffs.text_diff(old, new, name))
    return _entry(_path(path), _kind(change), _sides(old, new, lambda side: value_html(side, name)))


def _oversized_row(change: _Change) -> str:
    path, old, new = change
    note = ""
    if isinstance(old, str) and isinstance(new, str):
        old, new, same = _without_shared_lines(old, new)
        if same:
            words = ngettext("%d unchanged line is left out.", "%d unchanged lines are left out.", same) % same
            note = f'<p class="size">{escape(words)}</p>'
    name = path[-1] if path and isinstance(path[-1], str) else ""
    sides = _sides(old, new, lambda side: oversized.whole({name: side} if name else side))
    return _entry(_path(path), _kind(change), note + sides)


def _without_shared_lines(old: str, new: str) -> tuple[str, str, int]:
    before, after = old.split("\n"), new.split("\n")
    shortest = min(len(before), len(after)) - 1
    head = next((i for i in range(shortest) if before[i] != after[i]), shortest)
    tail = next((i for i in range(shortest - head) if before[-1 - i] != after[-1 - i]), shortest - head)
    return "\n".join(before[head : len(before) - tail]), "\n".join(after[head : len(after) - tail]), head + tail


def _kind(change: _Change) -> str:
    return _("added") if change.old is _ABSENT else _("removed") if change.new is _ABSENT else _("changed")


def _entry(path: str, kind: str, html: str) -> str:
    return f'<div><dt>{path} <span class="size">{escape(kind)}</span></dt><dd>{html}</dd></div>'


def _sides(old: Any, new: Any, render: Callable[[Any], str]) -> str:
    return "".join(
        f'<{tag} class="side {tone}"><b class="sign">{sign}</b><div>{render(value)}</div></{tag}>'
        for value, tag, tone, sign in ((old, "del", "removed", diffs.REMOVED), (new, "ins", "added", diffs.ADDED))
        if value is not _ABSENT
    )


def _path(path: tuple[str | int, ...]) -> str:
    return f"<code>{''.join(map(_step, path)).removeprefix('.')}</code>"


def _step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if more := step[_LONGEST_STEP:]:
        rest = ngettext("%d more character", "%d more characters", len(more)) % len(more)
        return f'["{exact(step[:_LONGEST_STEP])}" <mark class="blank-run">{escape(rest)}</mark>]'
    return f".{exact(step)}" if step.isidentifier() else f"[{exact(jsontext.dumps(step))}]"
