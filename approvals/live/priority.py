"""Holds ordinary work back while the stop switch, or the event loop that leads to it, needs the processor.

A reserved thread is not enough, since Python runs one thread at a time. Beside a few busy threads, the event loop waits
its turn after every system call, and a few hundred new connections then take it many seconds.
"""

import asyncio
import math
import time

_STEP_SECONDS = 0.005
# For the page to which a press of the switch leads.
_LINGER_SECONDS = 0.1
# After this long, ordinary work goes on, however long a flood lasts or the switch hangs.
_LONGEST_HOLD_SECONDS = 2
# A waiting connection is accepted in one pass of the loop, and announced in the next.
_PASSES = 3

_connections = 0


def note_connection() -> None:
    global _connections
    _connections += 1


class RightOfWay:
    """Entered by the work that goes first, one piece at a time."""

    _until = 0.0

    @property
    def is_claimed(self) -> bool:
        return time.monotonic() < self._until

    async def __aenter__(self) -> None:
        self._until = math.inf

    async def __aexit__(self, *_error: object) -> None:
        self._until = time.monotonic() + _LINGER_SECONDS


class GivingWay:
    """Entered by ordinary work, just before it starts."""

    def __init__(self, right_of_way: RightOfWay) -> None:
        self._right_of_way, self._first_in_line = right_of_way, asyncio.Lock()
        self._accepted = _connections
        # Apart, so that a flood of connections cannot use up what the stop switch needs.
        self._for_switch, self._for_connections = _Allowance(), _Allowance()

    async def __aenter__(self) -> None:
        async with self._first_in_line:
            while True:
                if self._right_of_way.is_claimed and self._for_switch.is_left:
                    await self._for_switch.sleep(_STEP_SECONDS)
                elif self._accepted != _connections and self._for_connections.is_left:
                    self._accepted = _connections
                    for _ in range(_PASSES):
                        await self._for_connections.sleep(0)
                else:
                    return

    async def __aexit__(self, *_error: object) -> None:
        pass


class _Allowance:
    """Each second of holding back takes two to earn again."""

    _earned_at = 0.0

    @property
    def is_left(self) -> bool:
        return self._earned_at - time.monotonic() < _LONGEST_HOLD_SECONDS

    async def sleep(self, seconds: float) -> None:
        started = time.monotonic()
        await asyncio.sleep(seconds)
        self._earned_at = max(self._earned_at, started) + 2 * (time.monotonic() - started)
