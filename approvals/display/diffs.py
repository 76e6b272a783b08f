"""Two texts as one column of kept, removed and added lines, from which both can be read."""

import re
from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from html import escape
from itertools import accumulate

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.display.lines import Style, row, styled

REMOVED, ADDED = "\N{MINUS SIGN}", "+"
_CONTEXT = 3
_LEAST_FOLDED = 6
_STEPS_PER_ITEM = 30
_LONGEST_WORD_DIFF = 4_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\w+|[ \t]+|\r\n|.", re.DOTALL)


class BoundedMatcher(SequenceMatcher[str]):
    """Takes linear time. Out of steps, it calls the rest replaced, which is coarse but still true."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._old = old
        self._steps = _STEPS_PER_ITEM * (len(old) + len(new))

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if self._steps > 0:
            places = self.b2j  # type: ignore[attr-defined]
            self._steps -= sum(1 + len(places.get(item, ())) for item in self._old[alo:ahi])
        return super().find_longest_match(alo, ahi, blo, bhi) if self._steps > 0 else Match(alo, blo, 0)


def stretches(old: Sequence[str], new: Sequence[str]) -> list[tuple[bool, slice, slice]]:
    """Whether each stretch is the same on both sides, and where it lies in each."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = BoundedMatcher(old[head:old_end], new[head:new_end]).get_opcodes()
    found = [
        (True, slice(0, head), slice(0, head)),
        *((tag == "equal", slice(head + a, head + b), slice(head + c, head + d)) for tag, a, b, c, d in middle),
        (True, slice(old_end, len(old)), slice(new_end, len(new))),
    ]
    return [(same, left, right) for same, left, right in found if left.start < left.stop or right.start < right.stop]


def text_diff(old: str, new: str, name: str = "") -> str:
    before, after = _LINE.findall(old), _LINE.findall(new)
    rows: list[str] = []
    removed = added = 0
    for same, left, right in stretches(before, after):
        gone, come = "".join(before[left]), "".join(after[right])
        if same:
            kept = [
                (row(line.html, left.start + line.number, right.start + line.number, sign=" "), line.number)
                for line in styled(gone, name=name)
            ]
            rows += _folded(kept, first=not rows, last=left.stop == len(before) and right.stop == len(after))
            continue
        removed, added = removed + left.stop - left.start, added + right.stop - right.start
        gone_words, come_words = _changed_words(gone, come)
        for line in styled(gone, gone_words, name=name):
            rows.append(row(line.html, left.start + line.number, "", tone="removed", sign=REMOVED))
        for line in styled(come, come_words, name=name):
            rows.append(row(line.html, "", right.start + line.number, tone="added", sign=ADDED))
    return f'<p class="size">{tally(removed, added)}</p><div class="lines diff">{"".join(rows)}</div>'


def tally(removed: int, added: int) -> str:
    return escape(_("%(removed)d removed, %(added)d added") % {"removed": removed, "added": added})


def _folded(kept: list[tuple[str, int]], *, first: bool, last: bool) -> list[str]:
    rows = [html for html, _number in kept]
    start, end = 0 if first else _CONTEXT, len(rows) - (1 if last else _CONTEXT)
    if end - start < _LEAST_FOLDED:
        return rows
    count = kept[end][1] - kept[start][1]
    summary = escape(ngettext("%d unchanged line", "%d unchanged lines", count) % count)
    fold = f'<details class="fold"><summary>{summary}</summary>{"".join(rows[start:end])}</details>'
    return [*rows[:start], fold, *rows[end:]]


def _changed_words(old: str, new: str) -> tuple[list[Style], list[Style]]:
    if not old or not new or len(old) + len(new) > _LONGEST_WORD_DIFF:
        return [], []
    before, after = _WORD.findall(old), _WORD.findall(new)
    changed = [(left, right) for same, left, right in stretches(before, after) if not same]
    return _styles(before, [left for left, _right in changed]), _styles(after, [right for _left, right in changed])


def _styles(words: list[str], places: list[slice]) -> list[Style]:
    offsets = [0, *accumulate(map(len, words))]
    return [Style(offsets[at.start], offsets[at.stop], "word") for at in places if at.start < at.stop]
