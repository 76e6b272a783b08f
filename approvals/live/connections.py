"""uvicorn's HTTP connection, with the bounds that it lacks: on time, on headers, and on how many are open.

A child process imports this before Django is set up.
"""

import asyncio
import resource
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from approvals.live import priority
from approvals.live.refusals import problem

SCOPE_KEY = "secondkey.connection"

KEEP_ALIVE_SECONDS = 620
"""Longer than a load balancer keeps an idle connection, up to 600 s, or it would reuse one that we are closing."""
READ_SECONDS = 30
"""How long a request may take, from its first byte to its last."""
STALL_SECONDS = 60
"""How long a caller may leave an answer unread."""
HEADER_BYTES = 32 * 1024

_MOST_CONNECTIONS = 30_000
# File descriptors for the database, the log, templates and outgoing messages.
_SPARE_FILES = 256
_MOST_PIPELINED = 16
# An unfinished request may have its headers and a small body in memory before anyone knows whose it is.
_MOST_UNFINISHED = 2000
_IDLE = object()

_open: set["Connection"] = set()
_by_owner: dict[Hashable, dict["Connection", None]] = {}
"""Each owner's connections, the oldest first."""
_unfinished: dict["Connection", None] = {}
"""The connections on which a request has begun and not ended, the oldest first."""


@cache
def capacity() -> int:
    """Returns how many connections this process may have open."""
    files, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files == resource.RLIM_INFINITY:
        return _MOST_CONNECTIONS
    return min(_MOST_CONNECTIONS, files - min(_SPARE_FILES, files // 2))


class Connection(HttpToolsProtocol):
    """One caller's connection. The methods named `on_…` are callbacks of httptools and uvicorn."""

    after_close: Callable[["Connection"], None] | None = None
    _owner: Hashable = _IDLE
    _read_timer: asyncio.TimerHandle | None = None
    _write_timer: asyncio.TimerHandle | None = None
    _header_bytes = 0

    @property
    def is_closed(self) -> bool:
        return self.transport.is_closing()

    def assign_to(self, owner: Hashable = _IDLE) -> None:
        """Counts the connection against this caller, or without one among the idle connections."""
        if self in _open:
            self._leave_owner()
            self._owner = owner
            _by_owner.setdefault(owner, {})[self] = None

    @contextmanager
    def one_write(self, body_bytes: int) -> Iterator[None]:
        """Within it, uvloop sends an answer's head together with its body, which saves a packet and a system call."""
        if not self.is_closed:
            self.transport.set_write_buffer_limits(body_bytes, 0)
        yield
        if not self.is_closed or self.transport.get_write_buffer_size():
            self.transport.set_write_buffer_limits(0)

    def abort(self) -> None:
        """Closes at once, without waiting for the caller to read what was written."""
        self._forget()
        self.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        priority.note_connection()
        super().connection_made(transport)
        if len(_open) >= capacity():
            # A new caller always gets in, at the cost of whoever has the most connections.
            most = max(_by_owner.values(), key=len)
            next(iter(most)).abort()
        _open.add(self)
        _by_owner.setdefault(_IDLE, {})[self] = None
        # With no allowance, any unsent byte calls `pause_writing`, which starts the timer.
        transport.set_write_buffer_limits(0)
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        _cancel(self._read_timer)
        _cancel(self._write_timer)
        super().connection_lost(exc)
        if self.after_close:
            self.after_close(self)

    def data_received(self, data: bytes) -> None:
        self._begin_reading()
        # The parser reports a header only once it is whole, so all bytes count as headers until they prove not to be.
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > HEADER_BYTES:
            self._refuse_headers()

    def on_message_begin(self) -> None:
        self._begin_reading()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        if len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers) > HEADER_BYTES:
            self._refuse_headers()
        elif len(self.pipeline) >= _MOST_PIPELINED:
            self.abort()
        elif not self.is_closed:
            self.scope[SCOPE_KEY] = self  # type: ignore[literal-required]
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        if not self.is_closed:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self.is_closed:
            return
        self._header_bytes = 0
        _unfinished.pop(self, None)
        _cancel(self._read_timer)
        self._read_timer = None
        if self.cycle.response_complete:
            # It was refused before its body had come, and the rest of that has stopped uvicorn's own timer.
            self._await_request()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.cycle.response_complete:
            # uvicorn would keep the start of a refused body for as long as the connection lasts.
            self.cycle.body = bytearray()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._write_timer = self.loop.call_later(STALL_SECONDS, self.abort)
        super().pause_writing()

    def resume_writing(self) -> None:
        _cancel(self._write_timer)
        super().resume_writing()

    def _await_request(self) -> None:
        self._read_timer = self.loop.call_later(KEEP_ALIVE_SECONDS, self.transport.close)

    def _begin_reading(self) -> None:
        if self not in _unfinished and self in _open:
            if len(_unfinished) >= _MOST_UNFINISHED:
                next(iter(_unfinished)).abort()
            _unfinished[self] = None
            _cancel(self._read_timer)
            detail = f"The request did not arrive whole within {READ_SECONDS} seconds."
            self._read_timer = self.loop.call_later(READ_SECONDS, self._refuse, 408, "request_timeout", detail)

    def _refuse_headers(self) -> None:
        detail = f"The URL and headers are larger than the limit of {HEADER_BYTES} bytes."
        self._refuse(431, "headers_too_large", detail)

    def _refuse(self, status: int, code: str, detail: str) -> None:
        cycle: Any = self.cycle
        if self.is_closed or self.pipeline or (cycle and cycle.response_started and not cycle.response_complete):
            self.abort()
            return
        body = problem(status, code, detail)
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/problem+json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()

    def _forget(self) -> None:
        _unfinished.pop(self, None)
        if self in _open:
            _open.remove(self)
            self._leave_owner()

    def _leave_owner(self) -> None:
        del _by_owner[self._owner][self]
        if not _by_owner[self._owner]:
            del _by_owner[self._owner]


def _cancel(timer: asyncio.TimerHandle | None) -> None:
    if timer:
        timer.cancel()
