"""The ASGI wrapper around Django. It calls the ordinary view, and parks the request while the answer is "wait"."""

import asyncio
import logging
import math
import signal
import threading
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

from approvals.live import bodies, wakeups
from approvals.live.bodies import Message, Receive, Send
from approvals.live.hub import Ending, Hub
from approvals.live.parking import SCOPE_KEY, Hold
from approvals.live.threads import Threads

logger = logging.getLogger(__name__)

# Keeps a card that is due, and stays due, from being read in a tight loop.
_SHORTEST_PARK = 0.02
# uvicorn allows 10 s for stopping, in which the cards of a large crowd cannot all be read again.
_READING_WHILE_STOPPING = 4


class Gate:
    def __init__(self, django: Threads) -> None:
        self._django = django
        self._hub = Hub()
        self._last_read_at = math.inf
        # A crowd of waiters queues here, and leaves threads free for the people who would end their wait.
        self._arriving = asyncio.Semaphore(max(1, django.count // 4))
        # Those with news have a queue of their own, or a crowd that reconnects would hold up their answers.
        self._woken = asyncio.Semaphore(max(1, django.count // 4))

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif (body := await bodies.read(scope, receive, send)) is None:
            return
        elif scope["method"] == "GET" and b"wait=" in scope["query_string"]:
            await self._answer_when_ready(scope, receive, send)
        elif scope["path"].startswith("/api/v1/"):
            for message in await self._django.answer(scope, body):
                await send(message)
        else:
            await self._django.stream(scope, body, send)

    async def _answer_when_ready(self, scope: Message, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()
        started, ending = loop.time(), Ending.TIME
        while ending is not Ending.CALLER_LEFT:
            async with self._woken if ending is Ending.NEWS else self._arriving:
                if loop.time() > self._last_read_at:
                    await _send_away(send)
                    return
                with self._hub.overhearing() as heard:
                    response = await self._django.answer(scope, b"")
            hold: Hold | None = scope.pop(SCOPE_KEY, None)
            left = started + hold.seconds - loop.time() if hold else 0
            if hold is None or left <= 0 or self._hub.closed:
                for message in response:
                    await send(message)
                return
            has_news = not heard.isdisjoint(hold.seen)
            # Each read authenticates afresh, so nothing of this one is kept.
            del response, heard
            if has_news:
                ending = Ending.NEWS
            else:
                timeout = left if hold.look_again_in is None else min(left, hold.look_again_in)
                logger.debug("Parked for up to %.1f s", timeout)
                ending = await self._hub.park(hold.seen, max(timeout, _SHORTEST_PARK), receive)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        feeding = asyncio.create_task(wakeups.feed(self._hub))
        self._release_waiters_on_exit()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        feeding.cancel()
        with suppress(asyncio.CancelledError):
            await feeding
        await send({"type": "lifespan.shutdown.complete"})

    def _release_waiters_on_exit(self) -> None:
        """uvicorn announces its shutdown only after every request has ended, so its signals are overheard."""
        loop = asyncio.get_running_loop()

        def on_signal(uvicorn_handler: Any, number: int, frame: FrameType | None) -> None:
            self._last_read_at = min(self._last_read_at, loop.time() + _READING_WHILE_STOPPING)
            loop.call_soon_threadsafe(self._hub.close)
            uvicorn_handler(number, frame)

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, partial(on_signal, handler))


async def _send_away(send: Send) -> None:
    detail = "The server is stopping. Send the same request again."
    await bodies.refuse(send, 503, "Service Unavailable", "unavailable", detail, (b"retry-after", b"2"))
