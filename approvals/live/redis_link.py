"""Redis, for work that must go on without it."""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

logger = logging.getLogger(__name__)

T = TypeVar("T")

_TIMEOUT_SECONDS = 0.5
_REST_SECONDS = 2

_resting_until = 0.0


def attempt(work: Callable[[redis.Redis], T]) -> T | None:
    """None if there is no Redis. After a failure it is left alone for a while, so that no caller waits for it."""
    global _resting_until
    if not settings.REDIS_URL or time.monotonic() < _resting_until:
        return None
    try:
        return work(_client(settings.REDIS_URL))
    except redis.RedisError as error:
        _resting_until = time.monotonic() + _REST_SECONDS
        logger.warning("Redis does not answer: %s", error)
        return None


@cache
def _client(url: str) -> redis.Redis:
    # One retry replaces a connection that a restart of Redis has closed.
    timeouts = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
    return redis.Redis.from_url(url, retry=Retry(NoBackoff(), 1), **timeouts)
