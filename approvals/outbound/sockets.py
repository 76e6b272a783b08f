"""Ends a call from another thread. A socket's own timeout starts afresh with every byte."""

import socket
import threading
from contextlib import ExitStack, suppress


class Sockets:
    """The sockets of one attempt, which another thread can cut off."""

    def __init__(self) -> None:
        self._lock, self._copies, self._is_cut = threading.Lock(), ExitStack(), False

    def add(self, connection: socket.socket) -> None:
        """One that comes after the cut is closed, so that it cannot connect."""
        with self._lock:
            if self._is_cut:
                connection.close()
                return
            # A copy, because TLS takes the original's descriptor away.
            copy = socket.fromfd(connection.fileno(), connection.family, connection.type)
            self._copies.callback(_shut_down, copy)

    def cut(self) -> None:
        with self._lock:
            self._is_cut = True
            self._copies.close()


def _shut_down(connection: socket.socket) -> None:
    """A shutdown wakes a thread that is reading, which closing alone would not."""
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
