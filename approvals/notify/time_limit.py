"""A time limit for libraries that have none: their timeouts start afresh with every byte, and Apprise may sleep."""

import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from datetime import timedelta
from functools import cache
from typing import Any

from admission.base.reasons import gettext_noop as _
from approvals.notify.channels.base import TIMEOUT, NotSent

LIMIT = 2 * TIMEOUT
"""Shorter than a lease, or a second worker would send the same notice meanwhile."""
_LIMIT_WHEN_STOPPING = timedelta(seconds=3)

TOO_SLOW = _("It did not answer in time.")

stopping = threading.Event()
"""Set when the process ends."""


class Sockets:
    """Those of one attempt."""

    def __init__(self) -> None:
        self._lock, self._copies, self._is_cut = threading.Lock(), ExitStack(), False

    def add(self, connection: socket.socket) -> None:
        with self._lock:
            if self._is_cut:
                raise TimeoutError
            # A copy, because TLS takes the original's descriptor away.
            self._copies.callback(_shut, self._copies.enter_context(connection.dup()))

    def cut(self) -> None:
        with self._lock:
            self._is_cut = True
            self._copies.close()


_sockets: ContextVar[Sockets | None] = ContextVar("sockets", default=None)


def in_time(send: Callable[[], str]) -> str:
    """Runs it in a thread of its own. At the limit its connections are cut, and it can open no other."""
    _watch_connections()
    sockets, answer = Sockets(), Future[str]()

    def run() -> None:
        _sockets.set(sockets)
        try:
            answer.set_result(send())
        except Exception as error:
            answer.set_exception(error)

    started = time.monotonic()
    threading.Thread(target=run, name="sender", daemon=True).start()
    try:
        while not wait([answer], timeout=0.1).done:
            if time.monotonic() - started > (_LIMIT_WHEN_STOPPING if stopping.is_set() else LIMIT).total_seconds():
                raise NotSent(TOO_SLOW)
        return answer.result()
    finally:
        sockets.cut()


@cache
def _watch_connections() -> None:
    """Neither library hands out its sockets, and Apprise's plugins open theirs in several ways."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (sockets := _sockets.get()):
            sockets.add(arguments[0])

    sys.addaudithook(note)


def _shut(connection: socket.socket) -> None:
    """Unlike closing it, this wakes a thread that is reading."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
