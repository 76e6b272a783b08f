"""A Redis client for work that must go on without Redis. The library is slow to load, so it is imported on use."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from django.conf import settings

if TYPE_CHECKING:
    from redis import Redis

logger = logging.getLogger(__name__)

T = TypeVar("T")

_TIMEOUT_SECONDS = 0.5
_SKIP_SECONDS = 2

_skipped_until = 0.0


def attempt(work: Callable[["Redis"], T]) -> T | None:
    """Runs `work`, or returns None without Redis. After a failure it skips Redis for a while, so that nobody waits."""
    global _skipped_until
    if not settings.REDIS_URL or time.monotonic() < _skipped_until:
        return None
    from redis import RedisError

    try:
        return work(client(settings.REDIS_URL))
    except RedisError as error:
        _skipped_until = time.monotonic() + _SKIP_SECONDS
        logger.warning("Redis does not answer: %s", error)
        return None


@contextmanager
def disabled() -> Iterator[None]:
    """Within it, this process does without Redis."""
    global _skipped_until
    _skipped_until = math.inf
    try:
        yield
    finally:
        _skipped_until = 0.0


@cache
def client(url: str) -> "Redis":
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    # One retry replaces a connection that a restart of Redis has closed.
    timeouts = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
    return Redis.from_url(url, retry=Retry(NoBackoff(), 1), **timeouts)
