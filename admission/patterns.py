"""How names, targets and paths are compared."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """Case-sensitive globs in which `*` crosses `/`."""
    return _compiled(patterns).match(name) is not None


def resolved(path: str) -> str:
    """Without `.`, `..` and doubled slashes, so that `orders/../admin` is not under `orders`."""
    # POSIX lets exactly two leading slashes stand.
    return posixpath.normpath(path).replace("//", "/")


def paths_outside(paths: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return [path for path in paths if not matches(resolved(path), _path_patterns(patterns, _root(path)))]


def hosts_outside(hosts: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    allowed = tuple(pattern.lower().rstrip(".") for pattern in patterns)
    return [host for host in hosts if not matches(host.lower().rstrip("."), allowed)]


def overlap(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    """Whether a target of one side equals, or lies under, a target of the other."""
    left, right = sorted(map(_as_folder, ours)), sorted(map(_as_folder, theirs))
    return _holds_any(left, right) or _holds_any(right, left)


def _as_folder(target: str) -> str:
    path = resolved(target)
    if "*" in path:
        before = path.partition("*")[0]
        return before[: before.rfind("/") + 1]
    return "" if path == "." else path.rstrip("/") + "/"


def _holds_any(folders: list[str], sorted_others: list[str]) -> bool:
    for folder in folders:
        at = bisect_left(sorted_others, folder)
        if at < len(sorted_others) and sorted_others[at].startswith(folder):
            return True
    return False


def _root(path: str) -> int:
    """How many folders a relative path climbs before it descends; -1 for an absolute one."""
    return -1 if path.startswith("/") else resolved(path).split("/").count("..")


@lru_cache(maxsize=1024)
def _path_patterns(patterns: tuple[str, ...], root: int) -> tuple[str, ...]:
    # Resolved, `./*` is `*`, which would also match `/etc` and `../elsewhere`.
    clean = [resolved(pattern) for pattern in patterns if not pattern.startswith(".") or _root(pattern) == root]
    return (*clean, *(pattern[:-2] for pattern in clean if pattern.endswith("/*")))


@lru_cache(maxsize=16384)
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    # `translate` emits atomic groups, so a pattern with many stars cannot backtrack without end.
    return re.compile("|".join(map(translate, patterns)) or "(?!)")
