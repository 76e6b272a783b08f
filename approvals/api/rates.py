"""Limits each agent's writes a minute. Redis counts for all processes, and without it each process counts alone."""

import threading
import time
from collections import Counter
from functools import lru_cache

from django.conf import settings
from redis import Redis

from admission.base.errors import OverLimit
from admission.base.reasons import gettext_noop as _, reason
from approvals.live import redis_link
from approvals.models import Agent

_lock = threading.Lock()


def count_write(agent: Agent) -> None:
    """Raises `OverLimit` if this write is one too many."""
    minute, second = divmod(int(time.time()), 60)
    with _lock:
        here = _counts(minute)
        here[agent.id] += 1
        count = here[agent.id]
    everywhere = redis_link.attempt(lambda client: _count_shared(client, f"secondkey:writes:{agent.id}:{minute}"))
    if max(count, everywhere or 0) > settings.WRITES_PER_MINUTE:
        text = _("This agent has reached its limit of %(most)s writes a minute.")
        raise OverLimit(reason("too_many_writes", text, most=settings.WRITES_PER_MINUTE), retry_after=60 - second)


@lru_cache(maxsize=2)
def _counts(_minute: int) -> Counter[int]:
    return Counter()


def _count_shared(client: Redis, key: str) -> int:
    count = client.incr(key)
    if count == 1:
        client.expire(key, 120)
    return count
