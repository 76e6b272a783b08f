"""Writes values as YAML that Secondkey and other parsers read the same way."""

import json
import re
from typing import Any

from admission.base import jsontext

_PLAIN = re.compile(r"[A-Za-z_]([\w ./<>=+*@()-]*[\w./*)])?|(\d+[dhms])+", re.ASCII)
_NOT_TEXT_ELSEWHERE = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if not isinstance(value, str):
        return jsontext.dumps(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT_ELSEWHERE:
        return value
    return "'" + value.replace("'", "''") + "'" if value.isprintable() else as_json(value)


def as_json(value: Any) -> str:
    return escaped(jsontext.dumps(value))


def escaped(line: str) -> str:
    """Escapes the unprintable characters in a line of JSON, because YAML refuses some or reads them as line ends."""
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in line)


def fits_a_line(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) for item in value)
    return not (isinstance(value, dict) and value)


def fits_a_block(value: Any) -> bool:
    """Whether it is a text that reads back the same from the lines under `|-`."""
    is_trimmed = isinstance(value, str) and value == value.strip()
    return is_trimmed and all(line.strip() and line.isprintable() for line in value.split("\n"))


def after_key(value: Any, column: int) -> str:
    """Writes what follows the colon of a key in this column."""
    if fits_a_line(value):
        return " " + inline(value)
    return "".join("\n" + " " * (column + 2) + each for each in _members(value, column + 2))


def member(key: str | None, value: Any, column: int) -> str:
    """Writes one member of a block: of a mapping if there is a key, and otherwise of a list."""
    if key is not None:
        return f"{inline(key)}:{after_key(value, column)}"
    return "- " + (inline(value) if fits_a_line(value) else after_key(value, column).lstrip())


def _members(value: Any, column: int) -> list[str]:
    pairs = value.items() if isinstance(value, dict) else [(None, item) for item in value]
    return [member(key, item, column) for key, item in pairs]
