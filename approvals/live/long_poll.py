"""The ASGI wrapper around Django. It keeps each caller within its bounds, and parks a request that has to wait."""

import asyncio
import logging
import math
import signal
import threading
from contextlib import nullcontext, suppress
from functools import partial
from types import FrameType
from typing import Any

from approvals.live import bodies, connections, refusals, wakeups
from approvals.live.bounds import Bounds
from approvals.live.callers import Callers, LookUp
from approvals.live.hub import Ending, Hub
from approvals.live.parking import SCOPE_KEY, Hold
from approvals.live.refusals import Message, Receive, Send
from approvals.live.shares import Caller, Full
from approvals.live.threads import Answer, Threads

logger = logging.getLogger(__name__)

# Keeps a card that is due, and stays due, from being read in a tight loop.
_SHORTEST_PARK = 0.02
# uvicorn allows 10 s for stopping, in which the cards of a large crowd cannot all be read again.
_READING_WHILE_STOPPING = 4


class LongPollMiddleware:
    def __init__(self, django: Threads, bounds: Bounds, look_up: LookUp) -> None:
        self._django, self._bounds = django, bounds
        self._callers = Callers(look_up, django, bounds)
        self._sender = bodies.Sender(django, bounds)
        self._hub = Hub()
        self._last_read_at = math.inf

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        caller = await self._callers.identify(scope)
        scope[connections.SCOPE_KEY].count_for(caller)
        try:
            try:
                await self._serve(caller, scope, receive, send)
            except bodies.TooManyDownloads:
                # A person reads this refusal, so Django draws it as a page.
                scope[bodies.NO_DOWNLOADS] = True
                if answer := await self._answer(caller, scope, b""):
                    await self._sender.send(answer, caller, scope, send)
        except Full as full:
            detail = f"{full.detail} Send the same request again later."
            # It frees the connection at once. With a body still on its way, the caller would lose the answer.
            closing = scope["method"] == "GET"
            await refusals.refuse(send, 429 if full.code else 503, full.code or "unavailable", detail, closing=closing)
        finally:
            scope[connections.SCOPE_KEY].count_for()
        # uvicorn learns of a closed connection a moment later, and until then takes a missing answer for a fault.
        if scope[connections.SCOPE_KEY].is_closed:
            await asyncio.sleep(0)

    async def _serve(self, caller: Caller, scope: Message, receive: Receive, send: Send) -> None:
        size, answer = bodies.size(scope), None
        may_wait = scope["method"] == "GET" and b"wait=" in scope["query_string"]
        with self._bounds.bodies.holding(caller, size) if size else nullcontext():
            if (body := await bodies.read(scope, receive, send)) is None:
                return
            if not may_wait:
                answer = await self._answer(caller, scope, body)
            del body
        if may_wait:
            answer = await self._answer_when_ready(caller, scope, receive)
        if answer:
            await self._sender.send(answer, caller, scope, send)

    async def _answer(self, caller: Caller, scope: Message, body: bytes) -> Answer | None:
        async with self._bounds.queue_for(caller, scope["method"], scope["path"]).turn(caller):
            # A change is still made, since whoever pressed Stop and closed the tab meant it.
            if scope["method"] in ("GET", "HEAD") and scope[connections.SCOPE_KEY].is_closed:
                return None
            answer = await self._django.answer(scope, body)
        self._bounds.note_cost(caller, answer.cost)
        return answer

    async def _answer_when_ready(self, caller: Caller, scope: Message, receive: Receive) -> Answer | None:
        loop = asyncio.get_running_loop()
        started, ending, is_counted = loop.time(), Ending.TIME, False
        try:
            while ending is not Ending.CALLER_LEFT:
                async with self._bounds.queue_for_wait(caller, has_news=ending is Ending.NEWS).turn(caller):
                    if loop.time() > self._last_read_at:
                        raise Full(detail="The server is stopping.")
                    if scope[connections.SCOPE_KEY].is_closed:
                        break
                    with self._hub.overhearing() as heard:
                        answer = await self._django.answer(scope, b"")
                hold: Hold | None = scope.pop(SCOPE_KEY, None)
                left = started + hold.seconds - loop.time() if hold else 0
                if hold is None or left <= 0 or self._hub.closed:
                    return answer
                if not is_counted:
                    # Only here, so that a caller with too many waits still learns of a decision that has been made.
                    self._bounds.waits.take(caller)
                    is_counted = True
                has_news = not heard.isdisjoint(hold.seen)
                # Each read authenticates afresh, so nothing of this one is kept.
                del answer, heard
                if has_news:
                    ending = Ending.NEWS
                else:
                    timeout = left if hold.look_again_in is None else min(left, hold.look_again_in)
                    logger.debug("Parked for up to %.1f s", timeout)
                    ending = await self._hub.park(hold.seen, max(timeout, _SHORTEST_PARK), receive)
        finally:
            if is_counted:
                self._bounds.waits.give_back(caller)
        return None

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
