"""Django as WSGI, in a fixed pool of threads. No thread ever waits for a caller."""

import asyncio
import contextvars
import io
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from a2wsgi.wsgi import build_environ
from django.db import close_old_connections

from approvals.live.refusals import Message

T = TypeVar("T")


class Download:
    """An answer of unknown length. Each chunk is made when it is asked for, by whichever thread is free."""

    def __init__(self, response: Any) -> None:
        self._response, self._chunks = response, iter(response)

    def next_chunk(self) -> bytes | None:
        chunk: bytes | None = next(self._chunks, None)
        return chunk

    def close(self) -> None:
        self._response.close()


@dataclass(frozen=True, slots=True)
class Answer:
    start: Message
    body: bytes | Download
    cost: float = 0
    """In seconds of the processor."""


class Threads:
    def __init__(self, django: Callable[[Any, Any], Any], count: int) -> None:
        self._django = django
        self._executor = ThreadPoolExecutor(count, "web")

    async def answer(self, scope: Message, body: bytes) -> Answer:
        environ = build_environ(scope, io.BytesIO(body))  # type: ignore[arg-type]
        return await self._in_thread(self._answer, environ)

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """For work outside a request, after which Django would not give the database connection back."""

        def work_and_tidy() -> T:
            try:
                return work(*arguments)
            finally:
                close_old_connections()

        return await self._in_thread(work_and_tidy)

    def _in_thread(self, work: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        in_context: Any = contextvars.copy_context().run
        return asyncio.get_running_loop().run_in_executor(self._executor, in_context, work, *arguments)

    def _answer(self, environ: Any) -> Answer:
        start: Message = {"type": "http.response.start"}

        def begin(status: str, headers: list[tuple[str, str]], _error: object = None) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [(name.lower().encode(), value.strip().encode("latin1")) for name, value in headers]

        started = time.thread_time()
        response = self._django(environ, begin)
        is_download = is_unbounded(response)
        if is_download and environ["REQUEST_METHOD"] != "HEAD":
            close_old_connections()
            return Answer(start, Download(response))
        try:
            return Answer(start, b"" if is_download else b"".join(response), time.thread_time() - started)
        finally:
            response.close()


def is_unbounded(response: Any) -> bool:
    """A static file is streamed too, but it has a length. WhiteNoise gives none with a 304."""
    return bool(response.streaming and response.status_code == 200 and "Content-Length" not in response)
