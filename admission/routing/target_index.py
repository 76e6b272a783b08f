"""Index keys by which the blocks on overlapping targets are found without reading the others.

Invariant: if two lists of targets overlap, the keys to look up for one include a stored key of the other.
A shared key proves nothing, so `patterns.overlap` still decides. Stored keys depend on this format.
"""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

from admission.base import patterns

# Beyond these, a target is indexed as the folder that holds it, which can only find more.
_MOST_DEPTH = 16
_MOST_KEYS = 2000

_Folder = tuple[str, ...]


def to_store(environment: str, targets: Iterable[str]) -> set[int]:
    own, above = _folders(targets)
    return {*_keys(environment, "is", own), *_keys(environment, "under", above)}


def to_look_up(environment: str, targets: Iterable[str]) -> set[int]:
    own, above = _folders(targets)
    return {*_keys(environment, "is", own | above), *_keys(environment, "under", own)}


def of_addresses(addresses: Iterable[str]) -> set[int]:
    """The keys of lookup addresses, to store and to look up alike."""
    return set(_keys("", "address", {(each,) for each in addresses}))


def _folders(targets: Iterable[str]) -> tuple[set[_Folder], set[_Folder]]:
    """The targets as folders, and every folder that holds one of them."""
    own = {tuple(patterns.as_folder(each).split("/")[:-1][:_MOST_DEPTH]) for each in targets}
    while True:
        above = {folder[:depth] for folder in own for depth in range(len(folder))}
        if len(own) + len(above) <= _MOST_KEYS:
            return own, above
        deepest = max(map(len, own))
        own = {folder[: deepest - 1] for folder in own}


def _keys(environment: str, relation: str, folders: set[_Folder]) -> Iterator[int]:
    for folder in folders:
        text = "\0".join((environment, relation, *folder))
        yield int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
