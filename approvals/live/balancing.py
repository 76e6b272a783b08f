"""Spreads connections evenly over the web processes of one `serve`: whichever has the fewest accepts the next.

Left to the kernel, the process that wakes first accepts a whole burst, and keep-alive callers then stay with it. All
processes still share one listening socket. `SO_REUSEPORT` would spread only on Linux and only at random, would queue
connections for a frozen process, and would let a second `serve` take the same port.
"""

import asyncio
import logging
import multiprocessing
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from approvals.live import priority
from approvals.live.connections import Connection

logger = logging.getLogger(__name__)

# A process uses the slot of its id. Two that meet in one slot are only not balanced against each other.
_SLOTS = 256
# The count of a slot whose process is gone or was passed over, which is never the fewest.
_ABSENT = 2**30
_POLL_SECONDS = 0.001
# A process that leaves a connection waiting for this long is dead, frozen or swamped, and is passed over.
_TURN_SECONDS = 0.05


def shared_counts() -> Any:
    """Makes the table of each process's open connections, in memory that the child processes share."""
    return multiprocessing.RawArray("i", [_ABSENT] * _SLOTS)


class Acceptor:
    """Accepts connections for one process. The table has no lock, since a stale count costs only some evenness."""

    def __init__(self, listener: socket.socket, counts: Any, process_id: int) -> None:
        self._listener, self._counts, self._slot = listener, counts, process_id % _SLOTS
        self._open: set[Connection] = set()
        self._poll = select.poll()
        self._poll.register(listener, select.POLLIN)
        listener.setblocking(False)

    async def run(self, make_connection: Callable[[], Connection]) -> None:
        """Runs until it is cancelled."""
        self._publish()
        try:
            while True:
                if await self._wait_for_turn():
                    await self._accept(make_connection)
                else:
                    await self._wait_for_caller()
        finally:
            self._open.clear()
            self._counts[self._slot] = _ABSENT

    async def _wait_for_caller(self) -> None:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._listener.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(self._listener.fileno())

    async def _wait_for_turn(self) -> bool:
        """Waits until this process may accept, and returns False if no connection is left waiting by then."""
        next_up, deadline = None, 0.0
        while self._poll.poll(0):
            self._publish()  # This also brings back a process that was passed over.
            counts = self._counts[:]
            fewest = min(counts)
            # The margin lets a crowd in by batches, where strict turns would cost each connection a sleep.
            if len(self._open) <= fewest + fewest // 8:
                return True
            if next_up != (counts.index(fewest), fewest):
                next_up, deadline = (counts.index(fewest), fewest), time.monotonic() + _TURN_SECONDS
            elif time.monotonic() > deadline:
                self._counts[counts.index(fewest)] = _ABSENT
            await asyncio.sleep(_POLL_SECONDS)
        return False

    async def _accept(self, make_connection: Callable[[], Connection]) -> None:
        try:
            accepted, _address = self._listener.accept()
        except (BlockingIOError, ConnectionError):  # Another process was quicker, or the caller has left.
            return
        except OSError as error:
            logger.warning("A connection cannot be accepted: %s", error.strerror)
            await asyncio.sleep(1)
            return
        priority.note_connection()
        connection = make_connection()
        connection.after_close = self._forget
        self._open.add(connection)
        self._publish()
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, accepted)
        except OSError:
            self._forget(connection)
            with suppress(OSError):
                accepted.close()

    def _forget(self, connection: Connection) -> None:
        if connection in self._open:
            self._open.remove(connection)
            self._publish()

    def _publish(self) -> None:
        self._counts[self._slot] = len(self._open)
