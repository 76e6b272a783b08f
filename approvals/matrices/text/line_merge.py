"""Merges two texts line by line. That keeps comments and layout, and knows nothing of what the lines mean."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from admission.base import yamltext
from approvals.display.values.diffs import segments


@dataclass(frozen=True)
class _Edit:
    start: int
    stop: int
    lines: list[str]


def merged(base: str, mine: str, theirs: str) -> str:
    """Merges three ways. Theirs wins where both changed the same lines, and comes first where both added some."""
    lines = base.split("\n")
    their_edits = list(_edits(lines, theirs.split("\n")))
    replaced = {at for edit in their_edits for at in range(edit.start, edit.stop)}
    inside = {at for edit in their_edits for at in range(edit.start + 1, edit.stop)}
    added_at = {edit.start: edit for edit in their_edits if edit.start == edit.stop}

    def fits(edit: _Edit) -> bool:
        if edit.start == edit.stop:
            return edit.start not in inside and added_at.get(edit.start) != edit
        touched = range(edit.start, edit.stop)
        return replaced.isdisjoint(touched) and added_at.keys().isdisjoint(touched[1:])

    result, done = [], 0
    my_edits = filter(fits, _edits(lines, mine.split("\n")))
    for edit in sorted([*their_edits, *my_edits], key=lambda each: (each.start, each.stop)):
        result += [*lines[done : edit.start], *edit.lines]
        done = edit.stop
    return "\n".join([*result, *lines[done:]])


def with_added_comments(text: str, base: str, changed: str) -> str:
    """Inserts each comment that `changed` added to `base` and the text lacks, as near its place as possible."""
    comments = list(_comments(changed))
    in_base, in_text = (Counter(comment for _line, comment in _comments(each)) for each in (base, text))
    in_changed = Counter(comment for _line, comment in comments)
    lacking = Counter({comment: in_changed[comment] for comment in in_changed - in_base}) - in_text
    if not lacking:
        return text
    source, lines = changed.split("\n"), text.split("\n")
    places: dict[int, int] = {}
    for _same, left, right in segments(source, lines):
        places |= {at: min(right.start + at - left.start, right.stop) for at in range(left.start, left.stop)}
    starts = _starts_of_scalars(text)
    above: dict[int, list[str]] = {}
    for number, comment in comments:
        if lacking[comment]:
            lacking[comment] -= 1
            place = min(places[number], len(lines) - 1)
            # Inside a text of several lines, it would become part of that text.
            while place in starts:
                place = starts[place]
            above.setdefault(place, []).append(comment)
    result = []
    for number, line in enumerate(lines):
        # Less indented than any block text that ends just above it.
        indent = " " * (len(line) - len(line.lstrip(" "))) if line.strip() else ""
        result += [*(indent + comment for comment in above.get(number, ())), line]
    return "\n".join(result)


def _edits(old: list[str], new: list[str]) -> Iterator[_Edit]:
    return (_Edit(left.start, left.stop, new[right]) for same, left, right in segments(old, new) if not same)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each scalar. A block scalar's header line is left out, as it may have a comment."""
    # JSON may be indented with tabs, which the YAML parser refuses.
    events = yamltext.events(text.replace("\t", " ") if text.lstrip().startswith("{") else text)
    for event in (each for each in events if isinstance(each, yaml.ScalarEvent)):
        assert event.start_mark
        assert event.end_mark
        start, end = event.start_mark.index, event.end_mark.index
        if event.style in ("|", ">"):
            start += len(text[start:end].partition("\n")[0])
        yield start, start + len(text[start:end].rstrip())


def _comments(text: str) -> Iterator[tuple[int, str]]:
    """Yields each comment with the index of its line. A # inside a quoted or block scalar is no comment."""
    pieces, done = [], 0
    for start, end in _spans(text):
        pieces += [text[done:start], "\n" * text.count("\n", start, end)]
        done = end
    for number, line in enumerate("".join([*pieces, text[done:]]).split("\n")):
        if found := re.search("#.*", line):
            yield number, found[0].rstrip()


def _starts_of_scalars(text: str) -> dict[int, int]:
    """Maps each line that continues a scalar to the line on which that scalar begins."""
    found: dict[int, int] = {}
    line = done = 0
    for start, end in _spans(text):
        line, done = line + text.count("\n", done, start), start
        found |= dict.fromkeys(range(line + 1, line + 1 + text.count("\n", start, end)), line)
    return found
