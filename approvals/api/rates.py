"""Limits each agent's writes a minute. Redis counts for all processes, and without it each process counts alone."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from django.conf import settings
from redis import Redis

from admission.base.errors import OverLimit
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from approvals.live import redis_link
from approvals.models import Agent

# Far below the limit, a process reserves several writes in one call to Redis. What it leaves unused counts against
# the agent, so the limit is never exceeded, and is reached at most 15 writes early for each other process.
_LARGEST_RESERVATION = 16
_RESERVED_ONE_IN = 256

_lock = threading.Lock()


@dataclass(slots=True)
class _Usage:
    """One agent's writes in one minute."""

    local: int = 0
    shared: int = 0
    """The count in Redis when this process last raised it."""
    reserved: int = 0
    """Writes that Redis has counted for this process, and that have not been made yet."""


def count_write(agent: Agent) -> None:
    """Raises `OverLimit` if this write is one too many."""
    minute, second = divmod(int(time.time()), 60)
    limit = settings.WRITES_PER_MINUTE
    with _lock:
        usage = _usages(minute)[agent.id]
        usage.local += 1
        count, is_reserved = usage.local, usage.reserved > 0
        usage.reserved -= is_reserved
    if not is_reserved:
        amount = max(1, min(_LARGEST_RESERVATION, count, (limit - usage.shared) // _RESERVED_ONE_IN))
        if shared := redis_link.attempt(lambda client: _add(client, f"secondkey:writes:{agent.id}:{minute}", amount)):
            count = max(count, shared - amount + 1)
            with _lock:
                usage.shared = shared
                usage.reserved += max(0, amount - 1 - max(0, shared - limit))
    if count > limit:
        text = _("This agent has reached its limit of %(most)s writes a minute.")
        raise OverLimit(reason("too_many_writes", text, most=limit), retry_after=60 - second)


@lru_cache(maxsize=2)
def _usages(_minute: int) -> defaultdict[int, _Usage]:
    return defaultdict(_Usage)


def _add(client: Redis, key: str, amount: int) -> int:
    count = client.incr(key, amount)
    if count == amount:
        client.expire(key, 120)
    return count
