"""Redis, for work that must go on without it. Its library is slow to load, so it is loaded only when it is used."""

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
_REST_SECONDS = 2

_resting_until = 0.0


def attempt(work: Callable[["Redis"], T]) -> T | None:
    """None if there is no Redis. After a failure it is left alone for a while, so that no caller waits for it."""
    global _resting_until
    if not settings.REDIS_URL or time.monotonic() < _resting_until:
        return None
    from redis import RedisError

    try:
        return work(client(settings.REDIS_URL))
    except RedisError as error:
        _resting_until = time.monotonic() + _REST_SECONDS
        logger.warning("Redis does not answer: %s", error)
        return None


@contextmanager
def left_alone() -> Iterator[None]:
    """Within it, this process does without Redis."""
    global _resting_until
    _resting_until = math.inf
    try:
        yield
    finally:
        _resting_until = 0.0


@cache
def client(url: str) -> "Redis":
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    # One retry replaces a connection that a restart of Redis has closed.
    timeouts = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
    return Redis.from_url(url, retry=Retry(NoBackoff(), 1), **timeouts)
