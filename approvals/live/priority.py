"""Delays ordinary requests while the stop switch, or the event loop that leads to it, needs the processor.

A reserved thread is not enough, since Python runs one thread at a time. Beside a few busy threads, the event loop waits
its turn after every system call, and a few hundred new connections then take it many seconds.
"""

import asyncio
import math
import time

_STEP_SECONDS = 0.005
# The priority outlasts a press of the switch by this much, for the page to which it redirects.
_LINGER_SECONDS = 0.1
# After this long, ordinary work goes on, however long a flood lasts or the switch hangs.
_LONGEST_DELAY_SECONDS = 2
# A waiting connection is accepted in one pass of the loop, and announced in the next.
_PASSES = 3

_connections = 0


def note_connection() -> None:
    global _connections
    _connections += 1


class Priority:
    """The gate of the work that goes first. Only one request at a time may acquire it."""

    active_until = 0.0

    async def acquire(self) -> None:
        self.active_until = math.inf

    def release(self) -> None:
        self.active_until = time.monotonic() + _LINGER_SECONDS


class YieldToPriority:
    """The last gate of ordinary work. It waits while the `Priority` is active, or new connections are arriving."""

    def __init__(self, priority: Priority) -> None:
        self._priority, self._first_in_line = priority, asyncio.Lock()
        self._accepted = _connections
        # There are two, so that a flood of connections cannot use up what the stop switch needs.
        self._for_switch, self._for_connections = _DelayBudget(), _DelayBudget()

    async def acquire(self) -> None:
        async with self._first_in_line:
            while True:
                if time.monotonic() < self._priority.active_until and self._for_switch.is_left:
                    await self._for_switch.sleep(_STEP_SECONDS)
                elif self._accepted != _connections and self._for_connections.is_left:
                    self._accepted = _connections
                    for _ in range(_PASSES):
                        await self._for_connections.sleep(0)
                else:
                    return

    def release(self) -> None:
        pass


class _DelayBudget:
    """Limits how long ordinary work is delayed. Each second of delay takes two to earn again."""

    _earned_at = 0.0

    @property
    def is_left(self) -> bool:
        return self._earned_at - time.monotonic() < _LONGEST_DELAY_SECONDS

    async def sleep(self, seconds: float) -> None:
        started = time.monotonic()
        await asyncio.sleep(seconds)
        self._earned_at = max(self._earned_at, started) + 2 * (time.monotonic() - started)
