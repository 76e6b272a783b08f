"""Changes what a YAML text means, and leaves every character that need not change.

A library that loads and dumps, even one that keeps comments, respaces and reindents lines that were not edited.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import yaml
from django.utils.translation import gettext as _

from admission.analysis import validation
from admission.base import jsontext, yamltext
from admission.base.errors import Invalid, Path, invalid
from approvals.matrices.text import anchors, yaml_writer
from approvals.matrices.text.trees import as_read, same

Edit = tuple[int, int, str]
_GONE = object()
_MOST_ANCHORS_MOVED = 50


@dataclass
class _Node:
    start: int
    end: int
    is_block: bool = False
    members: "list[_Member]" = field(default_factory=list)


@dataclass
class _Member:
    start: int
    """The index of its key or dash."""
    lead: int
    """The index just after its colon or dash."""
    node: _Node
    key: str | None = None
    key_end: int = 0


def load(text: str) -> Any:
    """Parses the text into a tree with no shared parts, so that changing one place never changes an alias of it."""
    return jsontext.loads_stored(_as_json(text))


@lru_cache(maxsize=4)
def _as_json(text: str) -> str:
    return jsontext.dumps(yamltext.loads(text, validation.is_data).value)


def patch(text: str, wanted: dict[str, Any]) -> str:
    """Returns the text, changed to mean `wanted`. The result is read back, and refused if it means anything else."""
    present = load(text)
    for _attempt in range(_MOST_ANCHORS_MOVED):
        edits = _Patcher(text).edits(present, wanted)
        if _means(result := _apply(text, edits), wanted):
            return result
        moved = anchors.moved_out_of(text, [edit[:2] for edit in edits]) if "&" in text else None
        if moved is None or not _means(moved, present):
            break
        text = moved
    detail = _("The file spells this part in a way that a form cannot keep.")
    raise invalid(detail=f"{detail} {_('Make this change in the YAML view.')}")


def _apply(text: str, edits: list[Edit]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _means(text: str, wanted: Any) -> bool:
    try:
        return same(load(text), as_read(wanted))
    except Invalid:
        return False


class _Patcher:
    """Computes the edits that turn one value of a text into another."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_json = text.lstrip().startswith("{")
        self.inline = yaml_writer.as_json if self.is_json else yaml_writer.inline

    def edits(self, old: Any, new: Any) -> list[Edit]:
        events = yamltext.events(self.text.replace("\t", " ") if self.is_json else self.text)
        first = next(each for each in events if isinstance(each, yaml.MappingStartEvent))
        return list(self.changes(_Member(0, 0, self.node(first, events)), (), old, new, in_block=False))

    def node(self, event: Any, events: Iterator[Any]) -> _Node:
        start, end = event.start_mark.index, event.end_mark.index
        if not isinstance(event, yaml.CollectionStartEvent):
            return _Node(start, start + len(self.text[start:end].rstrip()))
        node = _Node(start, end, is_block=not event.flow_style)
        inner: Any
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            at, until = inner.start_mark.index, inner.end_mark.index
            if isinstance(event, yaml.MappingStartEvent):
                lead, value = self.text.find(":", until) + 1, self.node(next(events), events)
                node.members.append(_Member(at, lead, value, inner.value.strip(), until))
            else:
                dash = self.text.rfind("-", 0, at) if node.is_block else at
                node.members.append(_Member(dash, dash + 1, self.node(inner, events)))
        node.end = node.members[-1].node.end if node.is_block else inner.end_mark.index  # type: ignore[union-attr]
        return node

    def changes(self, place: _Member, path: Path, old: Any, new: Any, *, in_block: bool) -> Iterator[Edit]:
        if same(old, new) or same(old, as_read(new, path)):
            return
        node = place.node
        if _is_plain_mapping(node) and isinstance(new, list) and same([old], new[:1]):
            yield self.as_first_item(node, new[1:])
            return
        added: list[tuple[str | None, Any]] = []
        pairs: list[tuple[Any, Any]] = []
        if node.members and isinstance(old, dict) and isinstance(new, dict):
            renamed = _renamed(old, new)
            for each in node.members:
                if each.key in renamed:
                    yield each.start, each.key_end, self.inline(renamed[each.key])
                key = renamed.get(each.key, each.key)
                pairs.append((None, None) if key == "<<" else (old[each.key], new.get(key, _GONE)))
            own = {renamed.get(each.key, each.key) for each in node.members}
            added = [(key, item) for key, item in new.items() if key not in own and not same(old.get(key, _GONE), item)]
        elif node.members and isinstance(old, list) and isinstance(new, list):
            pairs = list(zip(old, _aligned(old, new), strict=False))
            added = [(None, item) for item in new[len(old) :]]
        kept = [index for index, pair in enumerate(pairs) if pair[1] is not _GONE]
        if not kept:
            yield self.replacement(place, new, in_block=in_block)
            return
        for index, (each, (before, after)) in enumerate(zip(node.members, pairs, strict=True)):
            if after is _GONE:
                yield self.removal(node, index, kept)
            else:
                step = index if each.key is None else each.key
                yield from self.changes(each, (*path, step), before, after, in_block=node.is_block)
        yield from (self.addition(node, key, item) for key, item in added)

    def replacement(self, place: _Member, new: Any, *, in_block: bool) -> Edit:
        node = place.node
        header, _line_end, body = self.text[node.start : node.end].partition("\n")
        if header.startswith("|") and body.startswith(" ") and yaml_writer.fits_a_block(new):
            indent = "\n" + " " * (len(body) - len(body.lstrip(" ")))
            return node.start, node.end, re.sub(r"^\S+", "|-", header) + indent + indent.join(new.split("\n"))
        if in_block and (node.is_block or node.start == node.end or not yaml_writer.fits_a_line(new)):
            written = yaml_writer.after_key(new, self.column(place.start))
            return place.lead, node.end, written if place.key is not None else " " + written.lstrip()
        return node.start, node.end, " " * (node.start == node.end) + self.inline(new)

    def as_first_item(self, node: _Node, others: list[Any]) -> Edit:
        """Makes a list of a mapping and these further items, so that the comments inside the mapping stay."""
        if not node.is_block:
            items = [self.text[node.start : node.end], *map(self.inline, others)]
            return node.start, node.end, f"[{', '.join(items)}]"
        column, end = self.column(node.start), anchors.line_end(self.text, node.end)
        first = "- " + re.sub(r"\n(?=.)", "\n  ", self.text[node.start : end])
        items = [first, *(yaml_writer.member(None, each, column) for each in others)]
        return node.start, end, ("\n" + " " * column).join(items)

    def removal(self, node: _Node, index: int, kept: list[int]) -> Edit:
        member, first = node.members[index], node.members[0]
        line_start = first.start - self.column(first.start)
        begins_a_line = line_start > 0 and not self.text[line_start : first.start].strip()
        if node.is_block and (begins_a_line or index > kept[0]):
            return member.start - self.column(member.start) - 1, anchors.line_end(self.text, member.node.end), ""
        if index < kept[-1]:
            return member.start, node.members[index + 1].start, ""
        return node.members[index - 1].node.end, member.node.end, ""

    def addition(self, node: _Node, key: str | None, value: Any) -> Edit:
        end = node.members[-1].node.end
        if not node.is_block:
            return end, end, ", " + ("" if key is None else f"{self.inline(key)}: ") + self.inline(value)
        column, end = self.column(node.members[0].start), anchors.line_end(self.text, end)
        return end, end, "\n" + " " * column + yaml_writer.member(key, value, column)

    def column(self, index: int) -> int:
        return index - self.text.rfind("\n", 0, index) - 1


def _is_plain_mapping(node: _Node) -> bool:
    """Whether it is a mapping with members, and no anchor or tag stands between a block's start and its first key."""
    first = node.members[0] if node.members else None
    return first is not None and first.key is not None and (not node.is_block or node.start == first.start)


def _renamed(old: dict[str, Any], new: dict[str, Any]) -> dict[str | None, str]:
    moved = [(was, now) for was, now in zip(old, new, strict=False) if was != now]
    return dict(moved) if len(old) == len(new) and len(moved) == 1 else {}


def _aligned(old: list[Any], new: list[Any]) -> list[Any]:
    """Returns what becomes of each old item. In a list that shrank, those that stay keep their own lines."""
    aligned, rest, to_drop = [], list(reversed(new)), len(old) - len(new)
    for item in old:
        if to_drop > 0 and (not rest or _identity(item) != _identity(rest[-1])):
            aligned.append(_GONE)
            to_drop -= 1
        else:
            aligned.append(rest.pop())
    return aligned


def _identity(item: Any) -> Any:
    return item.get("name", item) if isinstance(item, dict) else item
