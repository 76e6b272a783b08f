"""Shares a process's threads among the receivers, so that slow ones keep nobody else waiting."""

import threading
from collections import defaultdict
from collections.abc import Callable

from django.db import close_old_connections

from approvals.models import ChannelKind
from approvals.notify import delivery, time_limit

PER_CHANNEL = 8
_FOR_THE_FAILING = PER_CHANNEL // 2
THREADS = PER_CHANNEL * len(ChannelKind)

stopping = time_limit.stopping
"""Set when the process ends. It waits for its couriers, so they finish their message and take no other."""

_choosing = threading.Lock()
_under_way: dict[str, dict[int, bool]] = defaultdict(dict)
"""For each kind, the receivers being sent to, and whether their last message failed."""


def drain(kind: str, call_another: Callable[[], object] = lambda: None) -> None:
    """Sends until no receiver is ready. Before it waits for its first, it calls another courier for the others."""
    busy, has_called = _under_way[kind], False
    while not stopping.is_set():
        with _choosing:
            failing_too = sum(busy.values()) < _FOR_THE_FAILING
            receiver = len(busy) < PER_CHANNEL and delivery.lease(kind, besides=list(busy), failing_too=failing_too)
            if not receiver:
                return
            busy[receiver.id] = receiver.failures > 0
        try:
            if not has_called:
                has_called = True
                call_another()
            delivery.send_next(receiver)
        finally:
            # Whoever is choosing may be waiting for a connection from the pool.
            close_old_connections()
            with _choosing:
                del busy[receiver.id]
