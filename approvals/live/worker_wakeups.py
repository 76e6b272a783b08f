"""Wakes the worker's scheduler after a commit: over Redis, or without Redis over a Unix socket.

A wake-up carries no work, only whether a webhook waits. One that is lost leaves its work to the scheduler's slow poll.
"""

import logging
import math
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from approvals.config import signing
from approvals.db.prepared import prepared
from approvals.live import redis_link
from approvals.models import ChannelKind, Receiver

logger = logging.getLogger(__name__)

BATCH_SECONDS = 0.25
"""The scheduler looks for work this long after a wake-up, so a process that has sent one need send no other so soon."""
POLL_SECONDS = 0.5
"""The time between the scheduler's checks while wake-ups cannot arrive."""
ROUTINE, URGENT = b"routine", b"urgent"
_CHANNEL = "secondkey:work"

_sent_at = -math.inf


def wake_on_commit(card_event_types: Iterable[str] = ()) -> None:
    """Wakes the scheduler once the transaction has committed, urgently if a webhook wants one of these events."""
    topics = [f"card.{each}" for each in card_event_types]
    transaction.on_commit(lambda: _wake(topics), robust=True)


def _wake(topics: list[str]) -> None:
    global _sent_at
    now = time.monotonic()
    message = URGENT if topics and not _webhook_topics(int(now)).isdisjoint(topics) else ROUTINE
    if message == ROUTINE and now - _sent_at < BATCH_SECONDS:
        return
    _sent_at = now
    if settings.REDIS_URL:
        redis_link.attempt(lambda client: client.publish(_CHANNEL, message))
        return
    # It fails if no server is running, or if enough wake-ups are waiting already.
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(message, socket.MSG_DONTWAIT, _socket_name())


@lru_cache(1)
def _webhook_topics(_second: int) -> set[str]:
    """Read once a second. A stale answer only makes a new webhook's first messages wait for the next batch."""
    return {topic for topics in _topics_of_each_webhook() for topic in topics}


@prepared
def _topics_of_each_webhook() -> QuerySet[Receiver, list[str]]:
    return Receiver.objects.filter(kind=ChannelKind.WEBHOOK, is_active=True).values_list("topics", flat=True)


@cache
def _socket_name() -> str:
    """A name in Linux's abstract namespace, so that no file is left behind or backed up, and no path is too long.

    It has no permissions: another user of the machine can cause a needless check, or make the scheduler poll.
    """
    return f"\0secondkey-{signing.mac('wakeups', settings.DATA_DIR)}"


class Listener:
    """The scheduler's end. It connects on use, and fails while a second server on the same data has the socket."""

    def __init__(self) -> None:
        self.is_connected = False
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._subscription = redis_link.client(settings.REDIS_URL).pubsub() if settings.REDIS_URL else None

    def wait(self, seconds: float) -> bytes | None:
        """Returns the next wake-up, or None if none comes in time. A failure cuts the wait to that of a poll."""
        from redis import RedisError

        until = time.monotonic() + min(seconds, POLL_SECONDS)
        try:
            message = self._receive(seconds)
        except (RedisError, OSError) as error:
            logger.log(logging.INFO if self.is_connected else logging.DEBUG, "Beat polls for work: %s", error)
            self.is_connected = False
            time.sleep(max(until - time.monotonic(), 0))
            return None
        self.is_connected = True
        return message

    def _receive(self, seconds: float) -> bytes | None:
        if self._subscription is None:
            if not self.is_connected:
                self._socket.bind(_socket_name())
            self._socket.settimeout(seconds)
            with suppress(TimeoutError, BlockingIOError):
                return self._socket.recv(16)
            return None
        if not self.is_connected:
            self._subscription.subscribe(_CHANNEL)
        # The confirmation of a subscription counts as a wake-up, since some may have been missed before it.
        message = self._subscription.get_message(timeout=seconds)
        return message and (URGENT if message["data"] == URGENT else ROUTINE)
