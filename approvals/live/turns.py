"""Lets a request give up its turn while it waits for another service, so that a slow one keeps nobody else waiting."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection

from approvals.live.shares import Turn

current: ContextVar[Turn | None] = ContextVar("turn", default=None)

MOST_ASIDE = 512
"""Each such request has a thread. Any further one keeps its turn, so that no more are started."""
_aside = threading.Semaphore(MOST_ASIDE)


@contextmanager
def stepping_aside() -> Iterator[None]:
    """Within it, the request has no turn and no database connection. Afterwards it queues for both again."""
    if (turn := current.get()) is None or not _aside.acquire(blocking=False):
        yield
        return
    try:
        assert not connection.in_atomic_block
        if connection.vendor == "postgresql":
            connection.close()
        turn.loop.call_soon_threadsafe(turn.release)
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(turn.acquire(again=True), turn.loop).result()
    finally:
        _aside.release()
