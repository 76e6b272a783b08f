"""A deadline for sending one message. A socket's own timeout starts afresh with every byte, and Apprise may sleep."""

import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from datetime import timedelta
from typing import Any

from approvals.notify.channels.base import TIMEOUT, NotSent
from approvals.outbound.failures import TOO_SLOW
from approvals.outbound.sockets import Sockets

LIMIT = 2 * TIMEOUT
"""Shorter than a lease, or a second worker would send the same notice meanwhile."""
_LIMIT_WHEN_STOPPING = timedelta(seconds=3)

stopping = threading.Event()
"""Set when the process ends. It waits for the delivery threads, which finish their message and take no other."""


def send_in_time(send: Callable[[], str]) -> str:
    """Runs `send` in a thread of its own. At the limit its connections are cut, and it can open no other.

    Apprise's many plugins do not hand out their sockets, so a profile function watches for calls of `connect`.
    It affects only that thread, where an audit hook or a patch of `socket` would affect the process for good.
    """
    sockets, answer, started = Sockets(), Future[str](), time.monotonic()

    def add_if_connecting(_frame: object, event: str, function: Any) -> None:
        is_connect = event == "c_call" and function.__name__ in ("connect", "connect_ex")
        if is_connect and isinstance(function.__self__, socket.socket):
            sockets.add(function.__self__)

    def run() -> None:
        sys.setprofile(add_if_connecting)
        try:
            answer.set_result(send())
        except Exception as error:
            answer.set_exception(error)
        finally:
            sys.setprofile(None)

    threading.Thread(target=run, name="sender", daemon=True).start()
    try:
        while not wait([answer], timeout=0.1).done:
            if time.monotonic() - started > (_LIMIT_WHEN_STOPPING if stopping.is_set() else LIMIT).total_seconds():
                raise NotSent(TOO_SLOW)
        return answer.result()
    finally:
        sockets.cut()
