"""Reads YAML with every scalar as text, so that the schema decides what `no`, `on` and `1:30` mean."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import yaml

from admission.base import jsontext, limits, yaml_errors
from admission.base.errors import FieldError, Invalid, Path
from admission.base.reasons import gettext_noop as _, phrase

_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+]?[0-9]+)?", re.IGNORECASE)
_OTHER_NUMBER = re.compile(r"[-+]?(\.?[0-9][0-9_]*|[0-9][0-9_]*\.[0-9_]*|0x[0-9a-f]+|0o[0-7]+)", re.IGNORECASE)
# libyaml accepts more than PyYAML around these, or counts places in another way.
_PARSERS_DISAGREE = re.compile(r"[\t\ufeff?]|[|>][-+0-9]{0,2}#|(?<![^\n\r\x85\u2028\u2029])%")
# What pasting from a web page or a chat leaves behind. The parser blames a later line for it, or no cause at all.
_PASTED = {
    r"( *|[^#]*[:-])[\u00a0\u202f\u3000]": phrase("This line has a non-breaking or wide space. Use plain ones."),
    r"```": phrase("This line is a Markdown fence. Remove it."),
}


@dataclass(frozen=True)
class Parsed:
    value: Any
    lines: dict[Path, int]

    def line_of(self, path: Path) -> int | None:
        """Returns the line of this path, or of its nearest ancestor that the text has."""
        return next((self.lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self.lines), None)


def loads(text: str, keeps_type: Callable[[Path], bool] = lambda _path: False) -> Parsed:
    """Parses one document. Where `keeps_type` is true, an unquoted number or boolean is read as in JSON."""
    if "\t" in text and _is_json(text):
        text = text.replace("\t", " ")
    reader = _Reader(events(text), keeps_type)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = mark.line + 1 if mark else None
        if mark and text[mark.index : mark.index + 1] == "\t":
            raise _invalid((), line, phrase("YAML does not allow a tab here. Use spaces.")) from None
        _refuse_pasted(text.split("\n")[:line])
        if located := yaml_errors.locate(text, error, reader.last_event):
            raise _invalid((), *located) from None
        hint = phrase(" A pattern that begins with * needs quotes.") if "alias" in (error.context or "") else ""
        detail = phrase("Not valid YAML: %(problem)s.%(hint)s", problem=error.problem, hint=hint)
        raise _invalid((), line, detail) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _invalid((), line, phrase("Not valid YAML: %(reason)s.", reason=error.reason)) from None
    except (ValueError, OverflowError):  # The scanner passes these on from `chr` and `int`.
        raise _invalid((), None, phrase("Not valid YAML: a \\U escape or a version number is out of range.")) from None


def events(text: str) -> Iterator[Any]:
    """Yields PyYAML's events and errors. libyaml is ten times as fast, so it is used while the two agree."""
    done = 0
    if yaml.__with_libyaml__ and not _PARSERS_DISAGREE.search(text):
        with suppress(yaml.YAMLError, UnicodeError):
            for event in yaml.parse(text, Loader=yaml.CBaseLoader):
                if _may_differ(event, text):
                    break
                yield event
                done += 1
            else:
                return
    yield from islice(yaml.parse(text, Loader=yaml.BaseLoader), done, None)


def _may_differ(event: Any, text: str) -> bool:
    if getattr(event, "tag", None) is not None:
        return True
    # The two place an empty value alike only just after its colon.
    is_empty = isinstance(event, yaml.ScalarEvent) and not event.value and not event.style
    return is_empty and not text.endswith(":", 0, event.start_mark.index)


def _refuse_pasted(lines: list[str]) -> None:
    for number, line in enumerate(lines, start=1):
        for pattern, detail in _PASTED.items():
            if re.match(pattern, line):
                raise _invalid((), number, detail) from None


def _is_json(text: str) -> bool:
    """Whether the text is JSON, in which a tab can only be blank space and so may be replaced."""
    try:
        json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return False
    return True


def _joined(text: str) -> str:
    """Joins surrogate pairs. JSON writes a character beyond U+FFFF as two escapes, which the scanner leaves apart."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _typed(text: str, path: Path, line: int) -> Any:
    if not _JSON_SCALAR.fullmatch(text):
        if _OTHER_NUMBER.fullmatch(text):
            detail = phrase("Is %(text)s a number or text? Write it as JSON would, or put it in quotes.", text=text)
            raise _invalid(path, line, detail)
        return text
    try:
        return jsontext.loads(text.lower().encode())
    except Invalid as refusal:
        raise _invalid(path, line, refusal.errors[0].detail) from None


def _invalid(path: Path, line: int | None, detail: str) -> Invalid:
    return Invalid([FieldError(path, detail, line)])


class _Reader:
    """Builds values from the parser's events, because only those still show tags and repeated keys."""

    def __init__(self, events: Iterator[Any], keeps_type: Callable[[Path], bool]) -> None:
        self.keeps_type = keeps_type
        self.last_event: Any = None
        self.events = map(self._noted, events)
        self.lines: dict[Path, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.size = self.characters = 0

    def _noted(self, event: Any) -> Any:
        self.last_event = event
        return event

    def document(self) -> Parsed:
        value, documents = None, 0
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                start = next(self.events)
                documents += 1
                document = self.value(start, ())
                if documents > 1 and document is not None:
                    detail = phrase("A second document begins here. Keep only one.")
                    raise _invalid((), start.start_mark.line + 1, detail)
                value = value if document is None else document
        return Parsed(value, self.lines)

    def value(self, event: Any, path: Path) -> Any:
        line = event.start_mark.line + 1
        self.lines.setdefault(path, line)
        size_before, characters_before = self.size, self.characters
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                text = _("No anchor '%(anchor)s'. A pattern that begins with * needs quotes.")
                raise _invalid(path, line, phrase(text, anchor=event.anchor))
            value, size, characters = self.anchors[str(event.anchor)]
            self.characters += characters
            self.grow(size, path, line)
            return value
        if event.tag is not None:
            # `when: !has(args.x)` would otherwise lose its negation, or its whole condition.
            raise _invalid(path, line, phrase("YAML reads a leading ! as a tag. Put the value in quotes."))
        if len(path) > limits.NESTING:
            raise _invalid((), line, phrase("Nested deeper than the limit of %(most)s levels.", most=limits.NESTING))
        self.grow(1, path, line)
        # An anchor may be given again, and the one that begins last counts, even if it lies within the other.
        self.anchors.pop(event.anchor, None)
        if isinstance(event, yaml.ScalarEvent):
            self.characters += len(event.value)
            value = None if not event.style and event.value in _NULLS else _joined(event.value)
            if value and not event.style and self.keeps_type(path):
                value = _typed(value, path, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, (*path, index)) for index, item in enumerate(self.members())]
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors.setdefault(event.anchor, (value, self.size - size_before, self.characters - characters_before))
        return value

    def mapping(self, path: Path) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key in self.members():
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarEvent) or key.tag is not None:
                detail = phrase("A key must be plain text. One that begins with * or ! needs quotes.")
                raise _invalid(path, line, detail)
            name = _joined(key.value).strip()
            self.characters += len(name)
            if key.anchor:
                self.anchors[key.anchor] = (_joined(key.value), 1, len(key.value))
            if name in own:
                detail = phrase("Duplicate key, first given on line %(first)s.", first=self.lines[(*path, name)])
                raise _invalid((*path, name), line, detail)
            self.lines[(*path, name)] = line
            own[name] = self.value(next(self.events), (*path, name))
        # A merge key that holds anything but one mapping stays, to be refused as an unknown key.
        merged: dict[str, Any] = own.pop("<<") if isinstance(own.get("<<"), dict) else {}
        return merged | own

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def grow(self, size: int, path: Path, line: int) -> None:
        self.size += size
        if self.size > limits.MATRIX_VALUES:
            text = _("With its aliases, more than the limit of %(most)s values.")
            raise _invalid(path, line, phrase(text, most=limits.MATRIX_VALUES))
        if self.characters > limits.MATRIX_CHARACTERS:
            text = _("With its aliases, more than the limit of %(most)s characters.")
            raise _invalid(path, line, phrase(text, most=limits.MATRIX_CHARACTERS))
