"""An Apprise address can name several targets, such as two channels. A retry skips those that have the message."""

from collections import Counter
from typing import Any

from approvals.config import signing


class Targets:
    """Tracks which targets one attempt has reached. It stores keyed hashes, since a target's name can be a secret."""

    def __init__(self, reached_before: str) -> None:
        self._before = frozenset(reached_before.split())
        self._pieces, self._accepted = 0, Counter[str]()

    def watch(self, plugin: Any) -> None:
        """Replaces the two methods that a plugin calls for each target. Apprise's own forget all between attempts."""
        plugin.is_delivered, plugin.mark_delivered = self._is_delivered, self._mark_delivered

    @property
    def reached(self) -> str:
        """The value for `Delivery.reached`. A message that Apprise split has reached those who took every piece."""
        # A copy, because a sender that was cut off may still be running.
        whole = {target for target, pieces in dict(self._accepted).items() if pieces >= self._pieces}
        return " ".join(sorted(self._before | whole))

    def _is_delivered(self, key: object, per_message: bool = False) -> bool:
        if _is_a_piece(key):
            self._pieces += 1
            return False
        return _hashed(key) in self._before

    def _mark_delivered(self, key: object, per_message: bool = False) -> None:
        if not _is_a_piece(key):
            self._accepted[_hashed(key)] += 1


def _is_a_piece(key: object) -> bool:
    """Before each piece of a message, Apprise asks about the piece as a whole, with a bare object for a key."""
    return type(key) is object


def _hashed(key: object) -> str:
    return signing.mac("target", repr(key))[:16]
