"""Shares a process's threads among the receivers, so that slow ones keep nobody else waiting."""

import threading
from collections import defaultdict
from collections.abc import Callable

from django.db import close_old_connections
from django.utils import timezone

from approvals.models import ChannelKind
from approvals.notify import delivery, outbox, time_limit

PER_CHANNEL = 8
_FOR_THE_FAILING = PER_CHANNEL // 2
THREADS = PER_CHANNEL * len(ChannelKind)
# Beat starts a thread twice a second while a delivery is due. Behind a locked database they must not pile up.
_SECONDS_TO_CHOOSE = 1

_choosing = threading.Lock()
_in_progress: dict[str, dict[int, bool]] = defaultdict(dict)
"""For each channel, the receivers being sent to, and whether their last message failed."""


def drain(kind: str, start_another: Callable[[], object] = lambda: None) -> None:
    """Sends until no receiver is ready, or the process is stopping. It starts another thread if several are ready."""
    busy = _in_progress[kind]
    while not time_limit.stopping.is_set() and _choosing.acquire(timeout=_SECONDS_TO_CHOOSE):
        try:
            if len(busy) >= PER_CHANNEL:
                return
            takes_failing = sum(busy.values()) < _FOR_THE_FAILING
            ready = outbox.next_receivers(kind, timezone.now(), most=2 * PER_CHANNEL)
            ready = [each for each in ready if each.id not in busy and (takes_failing or not each.failures)]
            if not (receiver := next(filter(delivery.lease, ready), None)):
                return
            busy[receiver.id] = receiver.failures > 0
            needs_another = receiver is not ready[-1] and len(busy) < PER_CHANNEL
        finally:
            _choosing.release()
        try:
            if needs_another:
                start_another()
            delivery.send_next(receiver)
        finally:
            # The thread that is choosing may be waiting for a connection from the pool.
            close_old_connections()
            with _choosing:
                del busy[receiver.id]
