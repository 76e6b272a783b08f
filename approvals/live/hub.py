"""The parked requests of this process. Used only from the event loop."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from approvals.live.parking import ANY_CARD

# However busy the agents are, an open inbox is drawn again only this often.
_ANY_CARD_SECONDS = 0.3


class Hub:
    def __init__(self) -> None:
        self.closed = False
        self._parked: dict[str, dict[asyncio.Future[None], object]] = {}
        self._listeners: dict[object, set[str]] = {}
        self._any_card_pending = False

    @property
    def is_empty(self) -> bool:
        return not self._parked

    @contextmanager
    def overhearing(self) -> Iterator[set[str]]:
        """Collects the topics woken during a read, whose own topic is not known until the read ends."""
        key = object()
        self._listeners[key] = set()
        try:
            yield self._listeners[key]
        finally:
            del self._listeners[key]

    @contextmanager
    def parked(self, seen: Mapping[str, object]) -> Iterator[asyncio.Future[None]]:
        woken = asyncio.get_running_loop().create_future()
        for topic, mark in seen.items():
            self._parked.setdefault(topic, {})[woken] = mark
        try:
            yield woken
        finally:
            for topic in seen:
                del self._parked[topic][woken]
                if not self._parked[topic]:
                    del self._parked[topic]

    def announce(self, topic: str) -> None:
        self._wake(topic)
        if not self._any_card_pending:
            self._any_card_pending = True
            asyncio.get_running_loop().call_later(_ANY_CARD_SECONDS, self._wake_any_card)

    def reconcile(self, changes: Mapping[str, object]) -> None:
        """Wakes whoever missed one of these recent changes."""
        for topic, mark in changes.items():
            for woken, seen in self._parked.get(topic, {}).items():
                if seen != mark:
                    _release(woken)

    def close(self) -> None:
        self.closed = True
        for topic in self._parked:
            self._wake(topic)

    def _wake_any_card(self) -> None:
        self._any_card_pending = False
        self._wake(ANY_CARD)

    def _wake(self, topic: str) -> None:
        for heard in self._listeners.values():
            heard.add(topic)
        for woken in self._parked.get(topic, ()):
            _release(woken)


def _release(woken: asyncio.Future[None]) -> None:
    if not woken.done():
        woken.set_result(None)
