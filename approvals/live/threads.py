"""Django as WSGI, in a fixed pool of threads."""

import asyncio
import contextvars
import io
from typing import Any

from a2wsgi import WSGIMiddleware
from a2wsgi.wsgi import build_environ
from django.core.handlers.wsgi import WSGIHandler

from approvals.live import bodies
from approvals.live.bodies import Message, Send


class Threads:
    def __init__(self, django: WSGIHandler, count: int) -> None:
        self.count = count
        self._django = django
        self._streaming: Any = WSGIMiddleware(django, workers=count)  # type: ignore[arg-type]

    async def stream(self, scope: Message, body: bytes, send: Send) -> None:
        """For what may be a download. The thread waits for the event loop at every part of the answer."""
        await self._streaming(scope, bodies.replaying(body), send)

    async def answer(self, scope: Message, body: bytes) -> list[Message]:
        """The whole answer, for the price of one change of thread."""
        environ = build_environ(scope, io.BytesIO(body))  # type: ignore[arg-type]
        loop, in_context = asyncio.get_running_loop(), contextvars.copy_context().run
        return await loop.run_in_executor(self._streaming.executor, in_context, self._run, environ)

    def _run(self, environ: Any) -> list[Message]:
        start: Message = {"type": "http.response.start"}

        def begin(status: str, headers: list[tuple[str, str]], _error: object = None) -> Any:
            start["status"] = int(status[:3])
            start["headers"] = [(name.lower().encode(), value.strip().encode("latin1")) for name, value in headers]

        response = self._django(environ, begin)
        try:
            body = b"".join(response)
        finally:
            response.close()
        return [start, {"type": "http.response.body", "body": body}]
