"""Tracks the parked requests of this process, and wakes them by topic. Use it only from the event loop."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto

from approvals.live.parking import ANY_CARD

# An open inbox hears of a lone change after this long, together with any that follow it closely.
_ANY_CARD_DELAY = 0.3
# However busy the agents are, it is read again only this often.
_ANY_CARD_INTERVAL = 2
_LONG_AGO = 0


class WakeReason(Enum):
    """Why a request is no longer parked."""

    CHANGED = auto()
    TIME = auto()
    CALLER_LEFT = auto()


class Hub:
    def __init__(self) -> None:
        self.closed = False
        self._parked: dict[str, dict[asyncio.Timeout, object]] = {}
        self._listeners: dict[object, set[str]] = {}
        self._any_card_pending = False
        self._any_card_woken_at = -math.inf

    @property
    def is_empty(self) -> bool:
        return not self._parked

    @contextmanager
    def collecting_topics(self) -> Iterator[set[str]]:
        """Collects the topics woken during a read, whose own topic is not known until the read ends."""
        key = object()
        self._listeners[key] = set()
        try:
            yield self._listeners[key]
        finally:
            del self._listeners[key]

    async def park(
        self, seen: Mapping[str, object], seconds: float, leaving: Callable[[], Awaitable[object]]
    ) -> WakeReason:
        """Waits for a change, a timeout or a disconnect. A change expires the timer, which saves a second task."""
        timer = asyncio.timeout(seconds)
        for topic, version in seen.items():
            self._parked.setdefault(topic, {})[timer] = version
        try:
            async with timer:
                await leaving()
        except TimeoutError:
            return WakeReason.CHANGED if timer.when() == _LONG_AGO else WakeReason.TIME
        finally:
            for topic in seen:
                del self._parked[topic][timer]
                if not self._parked[topic]:
                    del self._parked[topic]
        return WakeReason.CALLER_LEFT

    def announce(self, topic: str) -> None:
        self._wake(topic)
        self._plan_any_card()

    def reconcile(self, changes: Mapping[str, object]) -> None:
        """Wakes the requests that last saw another version of one of these topics, and so missed its change."""
        for topic, version in changes.items():
            for timer, seen in self._parked.get(topic, {}).items():
                if seen != version and topic == ANY_CARD:
                    self._plan_any_card()
                elif seen != version:
                    _release(timer)

    def close(self) -> None:
        self.closed = True
        for topic in self._parked:
            self._wake(topic)

    def _plan_any_card(self) -> None:
        if not self._any_card_pending:
            self._any_card_pending, loop = True, asyncio.get_running_loop()
            at = max(loop.time() + _ANY_CARD_DELAY, self._any_card_woken_at + _ANY_CARD_INTERVAL)
            loop.call_at(at, self._wake_any_card)

    def _wake_any_card(self) -> None:
        self._any_card_pending, self._any_card_woken_at = False, asyncio.get_running_loop().time()
        self._wake(ANY_CARD)

    def _wake(self, topic: str) -> None:
        for woken in self._listeners.values():
            woken.add(topic)
        for timer in self._parked.get(topic, ()):
            _release(timer)


def _release(timer: asyncio.Timeout) -> None:
    if not timer.expired() and timer.when() != _LONG_AGO:
        timer.reschedule(_LONG_AGO)
