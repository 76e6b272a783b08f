"""Joins a draft with what someone else published meanwhile."""

import json
import re
from dataclasses import dataclass
from typing import Any

from approvals.web.editor import splicing

_ABSENT = object()
_NAMED_LISTS = (("rules",), ("tests",))


@dataclass(frozen=True)
class Merge:
    source: str
    clashes: list[str]
    """Places that both changed. The draft's value stands."""
    loses_comments: bool
    """Both changed comments, and the published ones stand."""


def merge(base: str, mine: str, theirs: str) -> Merge:
    clashes: list[str] = []
    value = _merged((), splicing.value_of(base), splicing.value_of(mine), splicing.value_of(theirs), clashes)
    we_commented, they_commented = (_comments(text) != _comments(base) for text in (mine, theirs))
    text = mine if we_commented and not they_commented else theirs
    value = {key: part if key == "tests" else _unquoted(part) for key, part in value.items()}
    return Merge(splicing.rewritten(text, value), clashes, we_commented and they_commented)


def _unquoted(value: Any) -> Any:
    """So that a count that is carried over is written 2, not '2'. Outside the tests, both read the same."""
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    is_bare = isinstance(value, str) and re.fullmatch("true|false|0|[1-9][0-9]{0,9}", value)
    return json.loads(value) if is_bare else value


def _comments(text: str) -> list[str]:
    return re.findall(r"(?<!\S)#.*", text)


def _merged(path: tuple[str, ...], base: Any, mine: Any, theirs: Any, clashes: list[str]) -> Any:
    if mine in (base, theirs):
        return theirs
    if theirs == base:
        return mine
    if path in _NAMED_LISTS:
        lists = [each if isinstance(each, list) else [] for each in (base, mine, theirs)]
        named = [{item["name"]: item for item in each} for each in lists]
        if list(map(len, named)) == list(map(len, lists)):
            return list(_by_key(path, named[0], named[1], named[2], clashes).values())
    elif path == ("groups",) and isinstance(mine, list) and isinstance(theirs, list):
        return list(dict.fromkeys([*theirs, *mine]))
    elif isinstance(mine, dict) and isinstance(theirs, dict):
        return _by_key(path, base if isinstance(base, dict) else {}, mine, theirs, clashes)
    clashes.append(" / ".join(path))
    return mine


def _by_key(
    path: tuple[str, ...], base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any], clashes: list[str]
) -> dict[str, Any]:
    merged = {
        key: _merged((*path, key), base.get(key, _ABSENT), mine.get(key, _ABSENT), theirs.get(key, _ABSENT), clashes)
        for key in theirs | mine
    }
    return {key: value for key, value in merged.items() if value is not _ABSENT}
