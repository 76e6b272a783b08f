"""Lets a part with a YAML anchor be edited alone, by moving the anchor to the first place that refers to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from admission.base import yamltext


@dataclass
class _Anchor:
    name: str
    start: int
    end: int = 0
    is_block: bool = False
    first_alias: tuple[int, int] | None = None


def moved_out_of(text: str, spans: Sequence[tuple[int, int]]) -> str | None:
    """Returns the text with one anchor moved out of the spans that are to change, or None if none is in the way."""
    for anchor in _anchors(text):
        alias = anchor.first_alias
        if alias is None or any(start <= alias[0] and alias[1] <= end for start, end in spans):
            continue
        # A key that is added to a block goes after the comment on its last line.
        last = line_end(text, anchor.end) if anchor.is_block else anchor.end
        if any(start <= last and anchor.start <= end for start, end in spans):
            return _moved(text, anchor, *alias)
    return None


def _moved(text: str, anchor: _Anchor, alias_start: int, alias_end: int) -> str:
    written = text[anchor.start : anchor.end]
    shift = _indent(text, alias_start) - _indent(text, anchor.start)
    copy = re.sub(r"\n( *)", lambda line: "\n" + " " * max(0, len(line[1]) + shift), written)
    bare, before = written.removeprefix(f"&{anchor.name}").lstrip(" "), text[: anchor.start]
    before = before.rstrip(" ") if bare.startswith("\n") else before
    return before + bare + text[anchor.end : alias_start] + copy + text[alias_end:]


def _anchors(text: str) -> list[_Anchor]:
    """Returns the text's anchors, inner ones first."""
    anchors: list[_Anchor] = []
    by_name: dict[str, _Anchor] = {}
    open_collections: list[tuple[_Anchor | None, bool]] = []
    written_until = 0
    for event in yamltext.events(text):
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            target = by_name[str(event.anchor)]
            target.first_alias, written_until = target.first_alias or (start, end), end
            continue
        anchor = _Anchor(event.anchor, start) if getattr(event, "anchor", None) else None
        if anchor:
            by_name[anchor.name] = anchor
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((anchor, not event.flow_style))
            continue
        is_block = False
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, is_block = open_collections.pop()
        # The parser puts the end of a block where the next thing begins, past any comments.
        if not is_block:
            written_until = start + len(text[start:end].rstrip())
        if anchor:
            anchor.end, anchor.is_block = written_until, is_block
            anchors.append(anchor)
    return anchors


def _indent(text: str, index: int) -> int:
    """Returns the column of the key on this line."""
    line = text[text.rfind("\n", 0, index) + 1 : index]
    return len(line) - len(line.lstrip(" -"))


def line_end(text: str, index: int) -> int:
    return end if (end := text.find("\n", index)) >= 0 else len(text)
