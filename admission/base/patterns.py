"""Glob matching for names, and comparison of targets and paths."""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache

_WILD = re.compile(r"[*?\[]")


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether any of the globs matches. They are case-sensitive, and `*` crosses `/`."""
    return _compiled(patterns).match(name) is not None


class PatternIndex:
    """Finds which of many lists of patterns match a name, without trying those that begin differently."""

    def __init__(self, lists: Iterable[tuple[str, ...]]) -> None:
        self._lists = list(lists)
        self._by_start: dict[str, list[int]] = {}
        for place, patterns in enumerate(self._lists):
            for pattern in patterns:
                self._by_start.setdefault(_WILD.split(pattern)[0], []).append(place)
        self._lengths = {len(start) for start in self._by_start}
        self.places = lru_cache(maxsize=256)(self._places)

    def _places(self, name: str) -> frozenset[int]:
        likely = {place for length in self._lengths for place in self._by_start.get(name[:length], ())}
        return frozenset(place for place in likely if matches(name, self._lists[place]))


class NameIndex:
    """Finds which of many names a pattern matches, without trying those that begin differently."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = sorted(names)
        self.matching = lru_cache(maxsize=256)(self._matching)

    def _matching(self, pattern: str) -> list[str]:
        start = _WILD.split(pattern)[0]
        first = bisect_left(self._names, start)
        last = bisect_right(self._names, start, first, key=lambda name: name[: len(start)])
        return [name for name in self._names[first:last] if matches(name, (pattern,))]


def is_plain(pattern: str) -> bool:
    """Whether the pattern has no wildcard, and so matches only itself."""
    return not _WILD.search(pattern)


def covers(wider: str, narrower: str) -> bool:
    """Whether `wider` matches all that `narrower` does. False where that is hard to tell."""
    if wider in (narrower, "*") or is_plain(narrower):
        return wider == narrower or matches(narrower, (wider,))
    return "?" not in wider and "[" not in wider + narrower and matches(narrower, (wider,))


def may_share(one: str, other: str) -> bool:
    """Whether some name matches both. True where that is hard to tell."""
    if is_plain(one) or is_plain(other):
        return covers(one, other) or covers(other, one)
    ours, theirs = (re.split(r"[*?\[\]]", pattern) for pattern in (one, other))
    same_start = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return same_start and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))


def resolved(path: str) -> str:
    """Normalizes away `.`, `..` and doubled slashes, so that `orders/../admin` is not under `orders`."""
    # POSIX lets exactly two leading slashes remain.
    return posixpath.normpath(path).replace("//", "/")


def paths_outside(paths: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return [path for path in paths if not matches(resolved(path), _path_patterns(patterns, _root(path)))]


def hosts_outside(hosts: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    allowed = tuple(pattern.lower().rstrip(".") for pattern in patterns)
    return [host for host in hosts if not matches(host.lower().rstrip("."), allowed)]


def overlap(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    """Whether a target of one side equals, or lies under, a target of the other."""
    left, right = sorted(map(as_folder, ours)), sorted(map(as_folder, theirs))
    return _contains_any(left, right) or _contains_any(right, left)


def as_folder(target: str) -> str:
    """Returns the target as a prefix that ends in a slash, or an empty one if it contains everything."""
    path = resolved(target)
    if "*" in path:
        before = path.partition("*")[0]
        return before[: before.rfind("/") + 1]
    return "" if path == "." else path.rstrip("/") + "/"


def _contains_any(folders: list[str], sorted_others: list[str]) -> bool:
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
    return re.compile("|".join(map(_translated, patterns)) or "(?!)")


def _translated(pattern: str) -> str:
    # `translate` emits atomic groups, so a pattern with many stars cannot backtrack without end. But it reads to the
    # end for each bracket that is never closed, so those pass through it as NUL, which no pattern can hold.
    closed, bracket, rest = pattern.rpartition("]")
    return translate(closed + bracket + rest.replace("[", "\x00")).replace("\x00", r"\[")
