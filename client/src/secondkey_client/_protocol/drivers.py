"""Performs steps, with or without an event loop. asyncio is imported on first use, because it would slow each hook."""

import threading
import time
from collections.abc import Awaitable
from typing import Protocol, TypeVar, cast

from secondkey_client._protocol.steps import Call, NoReply, Reply, Send, Sleep, Steps

T = TypeVar("T")


class Transport(Protocol):
    url: str

    def send(self, request: Send) -> Reply | NoReply: ...

    async def asend(self, request: Send) -> Reply | NoReply: ...


def perform(transport: Transport, steps: Steps[T]) -> T:
    result: object = None
    while not isinstance(step := _next(steps, result), StopIteration):
        result = None
        if isinstance(step, Send):
            result = transport.send(step)
        elif isinstance(step, Sleep):
            time.sleep(step.seconds)
        elif isinstance(result := step.function(*step.args), Awaitable):
            raise TypeError("An async callback needs `async with`, or a method whose name begins with `a`.")
    return cast(T, step.value)


async def aperform(transport: Transport, steps: Steps[T]) -> T:
    import asyncio

    result: object = None
    while not isinstance(step := _next(steps, result), StopIteration):
        result = None
        if isinstance(step, Send):
            result = await transport.asend(step)
        elif isinstance(step, Sleep):
            await asyncio.sleep(step.seconds)
        elif isinstance(result := step.function(*step.args), Awaitable):
            result = await result
    return cast(T, step.value)


async def aperform_shielded(transport: Transport, steps: Steps[None]) -> None:
    """Performs a withdrawal or a report in a thread, because under anyio a cancelled task fails at every await."""
    import asyncio
    from concurrent.futures import Future

    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()

    def work() -> None:
        try:
            ended.set_result(perform(transport, steps))
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=work, name="secondkey-cleanup", daemon=False).start()
    await asyncio.wrap_future(ended)


def _next(steps: Steps[T], result: object) -> Send | Sleep | Call | StopIteration:
    """Returns the next step or the generator's end, which must not be confused with a callback's StopIteration."""
    try:
        return steps.send(result)
    except StopIteration as end:
        return end
