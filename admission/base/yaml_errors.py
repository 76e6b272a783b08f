"""Finds the line of a YAML mistake that the parser notices only further down."""

import re
from typing import Any

import yaml

from admission.base.reasons import phrase

_LINE_END = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_CLOSING = {"while parsing a flow sequence": "]", "while parsing a flow mapping": "}"}


def locate(text: str, error: yaml.MarkedYAMLError, last_event: Any) -> tuple[int, str] | None:
    """Returns the mistake's line and a message, or None. `last_event` is the parser's last before it failed."""
    if (noticed := error.problem_mark) is None:
        return None
    lines, begun = _LINE_END.split(text), error.context_mark
    scalar: Any = last_event if isinstance(last_event, yaml.ScalarEvent) else None
    unclosed_quote = phrase("A quote is opened on this line, and not closed.")
    no_colon = phrase("This line lacks a colon, or the space after it. Write it as 'key: value'.")

    # The text ran on to the next quote, which was meant to open another.
    if scalar and scalar.style in ("'", '"') and scalar.start_mark.line < scalar.end_mark.line == noticed.line:
        return scalar.start_mark.line + 1, unclosed_quote
    if begun and "quoted scalar" in (error.context or ""):
        runs_on = begun.line < noticed.line or noticed.index >= len(text)
        return (begun.line + 1, unclosed_quote) if runs_on else None
    if begun and error.context == "while scanning a simple key":
        first = text[begun.index]
        return begun.line + 1, unclosed_quote if first in "'\"" and lines[begun.line].count(first) == 1 else no_colon
    if begun and (bracket := _CLOSING.get(error.context or "")):
        # The inside of a bracket that spans lines is indented, or else the whole file is JSON.
        has_left = _indent(lines[noticed.line]) <= _indent(lines[begun.line], " -") and begun.column > 0
        if noticed.index >= len(text) or (noticed.line > begun.line and has_left):
            detail = phrase("A bracket is opened on this line, and its %(bracket)s is missing.", bracket=bracket)
            return begun.line + 1, detail
        return None
    if scalar and not scalar.style and scalar.start_mark.line < noticed.line and _took_for_a_value(error):
        start = scalar.start_mark
        if start.column == _indent(lines[start.line], " -") and start.column <= _indent(lines[noticed.line]):
            return start.line + 1, no_colon
    return None


def _took_for_a_value(error: yaml.MarkedYAMLError) -> bool:
    """Whether the parser read a first key that lacks its colon as text, and then failed on the next key."""
    return any(words in (error.problem or "") for words in ("mapping values", "<block mapping start>"))


def _indent(line: str, blanks: str = " ") -> int:
    return len(line) - len(line.lstrip(blanks))
