"""Runs Django as WSGI in a pool of threads. The event loop reads and sends, so no thread ever waits for a caller."""

import asyncio
import contextvars
import io
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from a2wsgi.wsgi import build_environ
from django.db import DEFAULT_DB_ALIAS, close_old_connections, connections

from approvals.live.refusals import Message

T = TypeVar("T")
_Jobs = SimpleQueue[Callable[[], None] | None]
"""A thread's work. None ends the thread."""

# A thread keeps its PostgreSQL connection for this long, since a trip to the pool costs as much as two statements.
# It goes back when the next job ends, or once the thread has been idle as long, so that others soon get it.
_REUSE_SECONDS = 0.1
# Requests that wait for a slow source leave hundreds of threads behind, each with its own SQLite connection.
_MOST_IDLE = 32


class Download:
    """A response body of unknown length. Each chunk is made when it is asked for, by whichever thread is free."""

    def __init__(self, response: Any) -> None:
        self.next_chunk: Callable[[], bytes | None] = partial(next, iter(response), None)
        self.close: Callable[[], None] = response.close


class Answer(NamedTuple):
    """Django's response, ready to be sent."""

    start: Message
    body: bytes | Download
    cpu_seconds: float = 0


class ThreadPool:
    """Starts a thread whenever none is idle. The queues of `Bounds` limit how many work at once.

    It reuses the thread that finished last, whose caches and SQLite connection are warm. `ThreadPoolExecutor` would
    rotate through all its threads.
    """

    def __init__(self, django: Callable[[Any, Any], Any]) -> None:
        self._django = django
        self._idle: list[_Jobs] = []

    def answer(self, scope: Message, body: bytes) -> asyncio.Future[Answer]:
        return self._submit(self._call_django, scope, body)

    def run(self, work: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        """Runs work outside a request, and gives its database connection back, as Django does after a request."""

        def work_and_clean_up() -> T:
            try:
                return work(*arguments)
            finally:
                close_old_connections()

        return self._submit(work_and_clean_up)

    def _submit(self, work: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        future, jobs = loop.create_future(), self._idle.pop() if self._idle else _start_thread()

        def in_thread() -> None:
            try:
                if hasattr(database := connections[DEFAULT_DB_ALIAS], "reuse_for"):
                    database.reuse_for(_REUSE_SECONDS)
                resolve = partial(future.set_result, context.run(work, *arguments))
            except BaseException as error:
                resolve = partial(future.set_exception, error)
            with suppress(RuntimeError):  # The loop has closed, because the server has stopped.
                loop.call_soon_threadsafe(on_loop, resolve)

        def on_loop(resolve: Callable[[], None]) -> None:
            self._idle.append(jobs)
            if len(self._idle) > _MOST_IDLE:
                self._idle.pop(0).put(None)
            if not future.cancelled():
                resolve()

        jobs.put(in_thread)
        return future

    def _call_django(self, scope: Message, body: bytes) -> Answer:
        start: Message = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]], _error: object = None) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [(name.lower().encode(), value.strip().encode("latin1")) for name, value in headers]

        started = time.thread_time()
        response = self._django(build_environ(scope, io.BytesIO(body)), start_response)  # type: ignore[arg-type]
        is_download = is_unbounded(response)
        if is_download and scope["method"] != "HEAD":
            close_old_connections()
            return Answer(start, Download(response))
        try:
            return Answer(start, b"" if is_download else b"".join(response), time.thread_time() - started)
        finally:
            response.close()


def _start_thread() -> _Jobs:
    jobs: _Jobs = SimpleQueue()

    def work() -> None:
        while _run_next(jobs):
            pass
        connections.close_all()

    # uvicorn waits for requests before it exits. One that outlasts that wait is rolled back with its connection.
    threading.Thread(target=work, name="web", daemon=True).start()
    return jobs


def _run_next(jobs: _Jobs) -> bool:
    """Runs the next job, if there is to be one. An idle thread keeps neither its connection nor its last job."""
    try:
        job = jobs.get(timeout=_REUSE_SECONDS)
    except Empty:
        with suppress(Exception):  # The thread must live on, since the pool counts it as idle.
            close_old_connections()
        job = jobs.get()
    if job:
        job()
    return job is not None


def is_unbounded(response: Any) -> bool:
    """Whether it is a download. A static file is streamed too, but has a length, except in WhiteNoise's 304."""
    return bool(response.streaming and response.status_code == 200 and "Content-Length" not in response)
