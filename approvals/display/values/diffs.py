"""Two texts as one column of kept, removed and added lines, from which both can be read."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from html import escape
from itertools import accumulate

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.display.values.lines import Style, row, styled

REMOVED, ADDED = "\N{MINUS SIGN}", "+"
_CONTEXT = 3
_LEAST_FOLDED = 6
_STEPS_PER_ITEM = 30
_MOST_WITHOUT_LANDMARKS = 100
_LONGEST_WORD_DIFF = 4_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\w+|[ \t]+|\r\n|.", re.DOTALL)

Stretch = tuple[bool, slice, slice]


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


def stretches(old: Sequence[str], new: Sequence[str]) -> list[Stretch]:
    """Whether each stretch is the same on both sides, and where it lies in each."""
    found: list[Stretch] = []
    for same, left, right in _between_landmarks(old, new):
        if left.start == left.stop and right.start == right.stop:
            continue
        if found and found[-1][0] == same:
            _same, earlier_left, earlier_right = found.pop()
            left, right = slice(earlier_left.start, left.stop), slice(earlier_right.start, right.stop)
        found.append((same, left, right))
    return found


def _between_landmarks(old: Sequence[str], new: Sequence[str]) -> Iterator[Stretch]:
    """The matcher would spend its steps on the first few dozen changes of a long text, so it gets short parts."""
    old_at = new_at = 0
    for old_mark, new_mark in _landmarks(old, new) if len(old) + len(new) > _MOST_WITHOUT_LANDMARKS else ():
        yield from _matched(old[old_at:old_mark], new[new_at:new_mark], old_at, new_at)
        old_at, new_at = old_mark + 1, new_mark + 1
        yield True, slice(old_mark, old_at), slice(new_mark, new_at)
    yield from _matched(old[old_at:], new[new_at:], old_at, new_at)


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of as many items as stand once on each side, and in the same order: patience sorting."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    old_places = {places[item]: at for at, item in enumerate(old) if item in places}
    tops: list[int] = []
    earlier: dict[int, int | None] = {}
    for place in old_places:
        pile = bisect_left(tops, place)
        earlier[place] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [place]
    found, last = [], tops[-1] if tops else None
    while last is not None:
        found.append((old_places[last], last))
        last = earlier[last]
    return found[::-1]


def _matched(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int) -> list[Stretch]:
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = BoundedMatcher(old[head:old_end], new[head:new_end]).get_opcodes() if old != new else []
    found = [
        (True, 0, head, 0, head),
        *((tag == "equal", head + a, head + b, head + c, head + d) for tag, a, b, c, d in middle),
        (True, old_end, len(old), new_end, len(new)),
    ]
    return [(same, slice(old_at + a, old_at + b), slice(new_at + c, new_at + d)) for same, a, b, c, d in found]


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
