"""The steps that separate the client's logic from its I/O, and the two drivers that perform them.

The logic is written as generators that yield steps and receive each one's result, so it runs with or without an event
loop. asyncio is imported on first use, because it would slow each hook.
"""

import threading
import time
from collections.abc import Awaitable, Callable, Generator
from typing import Any, Protocol, TypeVar, cast

T = TypeVar("T")


class Send:
    """One HTTP request under `/api/v1`, a POST if it has a body. Its result is a `Reply` or a `NoReply`."""

    def __init__(self, path: str, body: bytes | None, timeout: float) -> None:
        """`timeout` is for the whole exchange."""
        self.path, self.body, self.timeout = path, body, timeout


class Reply:
    def __init__(self, status: int, body: bytes, retry_after: str | None = None) -> None:
        self.status, self.body, self.retry_after = status, body, retry_after


class NoReply:
    """A request that got no usable reply. It is `permanent` if trying again would not help."""

    def __init__(self, cause: str, *, permanent: bool = False, retry_after: float = 0) -> None:
        self.cause, self.permanent, self.retry_after = cause, permanent, retry_after


class Sleep:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Call:
    """A call of one of the caller's callbacks. Its result is what the callback returns."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self.function, self.args = function, args


Steps = Generator[Send | Sleep | Call, Any, T]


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
    await in_thread(lambda: perform(transport, steps), "secondkey-cleanup", daemon=False)


async def in_thread(function: Callable[[], T], name: str, *, daemon: bool) -> T:
    """Calls the function in a new thread, which goes on if the task that awaits it is cancelled."""
    import asyncio
    from concurrent.futures import Future

    ended: Future[T] = Future()
    ended.set_running_or_notify_cancel()

    def work() -> None:
        try:
            ended.set_result(function())
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=work, name=name, daemon=daemon).start()
    return await asyncio.wrap_future(ended)


def _next(steps: Steps[T], result: object) -> Send | Sleep | Call | StopIteration:
    """Returns the next step or the generator's end, which must not be confused with a callback's StopIteration."""
    try:
        return steps.send(result)
    except StopIteration as end:
        return end
