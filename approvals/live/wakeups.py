"""Announces changes to the hubs of all web processes: directly, over Redis, and by a poll that misses nothing."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError, close_old_connections
from django.db.models import QuerySet
from django.utils import timezone

from approvals.db.prepared import prepared
from approvals.live import parking, redis_link
from approvals.live.hub import Hub
from approvals.models import Card, Installation, Token

logger = logging.getLogger(__name__)

_CHANNEL = "secondkey:cards"
_POLL_SECONDS = 1
# A change is stamped before it commits, and perhaps by another machine's clock.
_POLL_OVERLAP = timedelta(seconds=10)
_THIS_PROCESS = secrets.token_hex(8)

_local_hubs: list[Callable[[str], object]] = []
_is_subscribed, _alone_until = False, 0.0


def announce(topic: str) -> None:
    """Wakes the requests that are parked on this topic. Call it from any thread, once the change is committed."""
    global _alone_until
    for wake in list(_local_hubs):
        wake(topic)
    if time.monotonic() >= _alone_until:
        subscribers = redis_link.attempt(lambda client: client.publish(_CHANNEL, f"{_THIS_PROCESS} {topic}"))
        # The only web process need not publish to itself. Another that starts says so, and the poll covers the rest.
        if _is_subscribed and subscribers == 1:
            _alone_until = time.monotonic() + _POLL_SECONDS


async def feed(hub: Hub) -> None:
    """Passes every change on to this hub, until it is cancelled."""
    loop = asyncio.get_running_loop()

    def wake(topic: str) -> None:
        loop.call_soon_threadsafe(hub.announce, topic)

    _local_hubs.append(wake)
    try:
        await asyncio.gather(_poll(hub), *([_subscribe(hub)] if settings.REDIS_URL else []))
    finally:
        _local_hubs.remove(wake)


async def _subscribe(hub: Hub) -> None:
    global _is_subscribed, _alone_until
    # Imported here, since it is slow to load and only a server listens.
    import redis.asyncio

    # It waits without end, so only TCP's keepalive, which is on by default, notices a dead connection.
    options: dict[str, Any] = {"decode_responses": True, "socket_connect_timeout": 2, "socket_timeout": None}
    while True:
        try:
            async with redis.asyncio.Redis.from_url(settings.REDIS_URL, **options) as client, client.pubsub() as sub:
                await sub.subscribe(_CHANNEL)
                async for message in sub.listen():
                    sender, _space, topic = str(message["data"]).partition(" ")
                    if message["type"] == "subscribe":
                        _is_subscribed = True
                        await client.publish(_CHANNEL, f"{_THIS_PROCESS} {parking.ANY_CARD}")
                    elif message["type"] == "message" and sender != _THIS_PROCESS:
                        _alone_until = 0.0
                        hub.announce(topic)
        except (redis.RedisError, OSError) as error:
            logger.info("Until Redis answers, waiters are woken by the poll: %s", error)
        _is_subscribed = False
        await asyncio.sleep(_POLL_SECONDS)


async def _poll(hub: Hub) -> None:
    loop, since = asyncio.get_running_loop(), timezone.now()
    with ThreadPoolExecutor(1, "poll") as thread:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            started = timezone.now()
            # In case the clock was set back.
            since = min(since, started)
            try:
                if not hub.is_empty:
                    hub.reconcile(await loop.run_in_executor(thread, _changed_since, since - _POLL_OVERLAP))
                since = started
            except DatabaseError as error:
                logger.warning("The poll for changed cards failed: %s", error)


def _changed_since(moment: datetime) -> dict[str, object]:
    """Returns the present version of each topic that may have changed."""
    try:
        cards = {str(card_id): changed_at for card_id, changed_at in _changed(moment, model=Card, column="changed_at")}
        tokens = _changed(moment, model=Token, column="shortened_at")
        return {
            **cards,
            **({parking.ANY_CARD: max(cards.values())} if cards else {}),
            **{parking.token_topic(token_id): shortened_at for token_id, shortened_at in tokens},
            parking.INSTALLATION: next(iter(_stamp()), None),
        }
    finally:
        close_old_connections()


@prepared
def _changed(since: datetime, *, model: type[Card | Token], column: str) -> QuerySet[Any, tuple[Any, datetime]]:
    return model.objects.filter(**{f"{column}__gte": since}).values_list("id", column)


@prepared
def _stamp() -> QuerySet[Installation, Any]:
    return Installation.objects.values_list("stamp", flat=True)
