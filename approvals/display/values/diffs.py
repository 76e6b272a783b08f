"""Diffs two texts, and shows them as one column of unchanged, removed and added lines from which both can be read."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from html import escape
from itertools import accumulate

from django.utils.translation import gettext as _, ngettext

from approvals.display.values.lines import Style, row, styled

REMOVED, ADDED = "\N{MINUS SIGN}", "+"
_CONTEXT = 3
_LEAST_FOLDED = 6
_STEPS_PER_ITEM = 30
_MOST_UNSPLIT = 100
_LONGEST_WORD_DIFF = 4_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\w+|[ \t]+|\r\n|.", re.DOTALL)

Segment = tuple[bool, slice, slice]


class BoundedMatcher(SequenceMatcher[str]):
    """A matcher that takes linear time. Out of steps, it reports the rest as replaced, which is coarse but true."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._old = old
        self._steps = _STEPS_PER_ITEM * (len(old) + len(new))

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if self._steps > 0:
            places = self.b2j  # type: ignore[attr-defined]
            self._steps -= sum(1 + len(places.get(item, ())) for item in self._old[alo:ahi])
        return super().find_longest_match(alo, ahi, blo, bhi) if self._steps > 0 else Match(alo, blo, 0)


def segments(old: Sequence[str], new: Sequence[str]) -> list[Segment]:
    """Splits two sequences into segments: whether each is the same on both sides, and its slice of each."""
    result: list[Segment] = []
    for same, left, right in _raw_segments(old, new):
        if left.start == left.stop and right.start == right.stop:
            continue
        if result and result[-1][0] == same:
            _same, earlier_left, earlier_right = result.pop()
            left, right = slice(earlier_left.start, left.stop), slice(earlier_right.start, right.stop)
        result.append((same, left, right))
    return result


def _raw_segments(old: Sequence[str], new: Sequence[str]) -> Iterator[Segment]:
    """Diffs the short parts between unique matches. On a whole long text the matcher would run out of steps early."""
    old_at = new_at = 0
    for old_match, new_match in _unique_matches(old, new) if len(old) + len(new) > _MOST_UNSPLIT else ():
        yield from _matched(old[old_at:old_match], new[new_at:new_match], old_at, new_at)
        old_at, new_at = old_match + 1, new_match + 1
        yield True, slice(old_match, old_at), slice(new_match, new_at)
    yield from _matched(old[old_at:], new[new_at:], old_at, new_at)


def _unique_matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Returns the positions of the most items that occur once on each side, in the same order (patience diff)."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    old_places = {places[item]: at for at, item in enumerate(old) if item in places}
    tops: list[int] = []
    earlier: dict[int, int | None] = {}
    for place in old_places:
        pile = bisect_left(tops, place)
        earlier[place] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [place]
    result, last = [], tops[-1] if tops else None
    while last is not None:
        result.append((old_places[last], last))
        last = earlier[last]
    return result[::-1]


def _matched(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int) -> list[Segment]:
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = BoundedMatcher(old[head:old_end], new[head:new_end]).get_opcodes() if old != new else []
    result = [
        (True, 0, head, 0, head),
        *((tag == "equal", head + a, head + b, head + c, head + d) for tag, a, b, c, d in middle),
        (True, old_end, len(old), new_end, len(new)),
    ]
    return [(same, slice(old_at + a, old_at + b), slice(new_at + c, new_at + d)) for same, a, b, c, d in result]


def text_diff(old: str, new: str, name: str = "") -> str:
    before, after = _LINE.findall(old), _LINE.findall(new)
    rows: list[str] = []
    removed = added = 0
    for same, left, right in segments(before, after):
        old_text, new_text = "".join(before[left]), "".join(after[right])
        if same:
            unchanged = [
                (row(line.html, left.start + line.number, right.start + line.number, sign=" "), line.number)
                for line in styled(old_text, name=name)
            ]
            rows += _folded(unchanged, first=not rows, last=left.stop == len(before) and right.stop == len(after))
            continue
        removed, added = removed + left.stop - left.start, added + right.stop - right.start
        old_words, new_words = _changed_words(old_text, new_text)
        for line in styled(old_text, old_words, name=name):
            rows.append(row(line.html, left.start + line.number, "", tone="removed", sign=REMOVED))
        for line in styled(new_text, new_words, name=name):
            rows.append(row(line.html, "", right.start + line.number, tone="added", sign=ADDED))
    return f'<p class="size">{count_label(removed, added)}</p><div class="lines diff">{"".join(rows)}</div>'


def count_label(removed: int, added: int) -> str:
    return escape(_("%(removed)d removed, %(added)d added") % {"removed": removed, "added": added})


def _folded(unchanged: list[tuple[str, int]], *, first: bool, last: bool) -> list[str]:
    """Folds a long run of unchanged rows into a `<details>`, apart from some context."""
    rows = [html for html, _number in unchanged]
    start, end = 0 if first else _CONTEXT, len(rows) - (1 if last else _CONTEXT)
    if end - start < _LEAST_FOLDED:
        return rows
    count = unchanged[end][1] - unchanged[start][1]
    summary = escape(ngettext("%d unchanged line", "%d unchanged lines", count) % count)
    fold = f'<details class="fold"><summary>{summary}</summary>{"".join(rows[start:end])}</details>'
    return [*rows[:start], fold, *rows[end:]]


def _changed_words(old: str, new: str) -> tuple[list[Style], list[Style]]:
    if not old or not new or len(old) + len(new) > _LONGEST_WORD_DIFF:
        return [], []
    before, after = _WORD.findall(old), _WORD.findall(new)
    changed = [(left, right) for same, left, right in segments(before, after) if not same]
    return _styles(before, [left for left, _right in changed]), _styles(after, [right for _left, right in changed])


def _styles(words: list[str], places: list[slice]) -> list[Style]:
    offsets = [0, *accumulate(map(len, words))]
    return [Style(offsets[at.start], offsets[at.stop], "word") for at in places if at.start < at.stop]
