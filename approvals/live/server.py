"""Runs uvicorn, in this process or in several under its supervisor. A child imports this before Django is set up."""

import asyncio
import os
import socket
from functools import cached_property, partial
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.supervisors import multiprocess

from approvals.live import balancing
from approvals.live.connections import KEEP_ALIVE_SECONDS, Connection


def serve(listener: socket.socket, workers: int) -> None:
    config = uvicorn.Config(
        "approvals.asgi:application",
        workers=workers,
        http=Connection,
        lifespan="on",
        ws="none",
        log_config=None,
        # uvicorn's access log would record one-time links.
        access_log=False,
        server_header=False,
        # The application reads them, after it has seen who connected.
        proxy_headers=False,
        backlog=4096,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=10,
    )
    if workers == 1:
        _Server(config).run(sockets=[listener])
        return
    listener.listen(config.backlog)
    # The supervisor has no option for the class of its processes, or of their servers.
    multiprocess.Process = partial(_Process, balancing.shared_counts())  # type: ignore[assignment, misc]
    multiprocess.Multiprocess(config, sockets=[listener]).run()


class _Server(uvicorn.Server):
    """Wakes for a signal, and once a second to renew the `Date` header. uvicorn's own polls ten times a second."""

    _loop: asyncio.AbstractEventLoop | None = None

    async def main_loop(self) -> None:
        self._signalled = asyncio.Event()
        self._loop = loop = asyncio.get_running_loop()
        while not await self.on_tick(0):
            self._signalled.clear()
            loop.call_later(1, self._signalled.set)
            await self._signalled.wait()
        self._loop = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        if self._loop:
            self._loop.call_soon_threadsafe(self._signalled.set)


class _BalancedServer(_Server):
    """The server of one process among several. An `Acceptor` takes its connections, and it stops if that fails."""

    counts: Any

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        [self._listener] = sockets or []
        await super().startup([])

    async def main_loop(self) -> None:
        acceptor = balancing.Acceptor(self._listener, self.counts, os.getpid())
        make_connection = partial(Connection, self.config, self.server_state, self.lifespan.state)
        async with asyncio.TaskGroup() as tasks:
            accepting = tasks.create_task(acceptor.run(make_connection))
            await super().main_loop()
            accepting.cancel()


class _Process(multiprocess.Process):
    def __init__(self, counts: Any, config: uvicorn.Config, sockets: list[socket.socket]) -> None:
        super().__init__(config, sockets)
        self._counts = counts

    @cached_property
    def server(self) -> uvicorn.Server:
        server = _BalancedServer(self.config)
        server.counts = self._counts
        return server
