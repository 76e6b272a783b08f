"""Which web process accepts a connection. Each process is an `Acceptor` in the test's own event loop."""

import asyncio
import socket
import struct
from contextlib import ExitStack

import pytest
import uvloop

from approvals.live import balancing
from tests.support.process import TIMEOUT_SECONDS


class Port:
    def __init__(self, cleanup):
        self.cleanup, self.counts, self.accepted = cleanup, balancing.shared_counts(), {}
        self.tasks = []
        self.listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0), backlog=128))

    async def start(self, process_id):
        transports = self.accepted[process_id] = []
        cleanup = self.cleanup

        class Connection(asyncio.Protocol):
            def connection_made(self, transport):
                self.transport = transport
                transports.append(transport)
                cleanup.callback(transport.abort)

            def connection_lost(self, _error):
                transports.remove(self.transport)
                self.after_close(self)

        acceptor = balancing.Acceptor(cleanup.enter_context(self.listener.dup()), self.counts, process_id)
        task = asyncio.create_task(acceptor.run(Connection))
        self.tasks.append(task)
        await asyncio.sleep(0)
        return task

    async def connect(self, count):
        """All at once, as a pool of callers does. Returns how many connections each process then has."""
        expected = sum(map(len, self.accepted.values())) + count
        for _ in range(count):
            self.cleanup.enter_context(socket.create_connection(self.listener.getsockname()))
        return await self.until(expected)

    async def until(self, total):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while sum(map(len, self.accepted.values())) != total:
                await asyncio.sleep(0.001)
        return [len(each) for each in self.accepted.values()]


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(balancing, "_TURN_SECONDS", 2 * TIMEOUT_SECONDS)

    async def with_port(scenario):
        with ExitStack() as cleanup:
            await scenario(port := Port(cleanup))
            assert all(task.cancel() or task.cancelled() for task in port.tasks)
            await asyncio.wait(port.tasks)

    return lambda scenario: uvloop.run(with_port(scenario))


def test_the_process_with_the_fewest_connections_accepts_the_next(run):
    async def scenario(port):
        await port.start(1)
        await port.start(2)
        assert await port.connect(8) == [4, 4]
        assert port.accepted[1][0].get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

        for transport in port.accepted[1][:3]:
            transport.close()
        await port.until(5)
        assert await port.connect(3) == [4, 4]

        await port.start(3)
        assert await port.connect(7) == [5, 5, 5]

    run(scenario)


def test_nobody_waits_for_a_process_that_has_stopped(run):
    async def scenario(port):
        await port.start(1)
        (await port.start(2)).cancel()
        assert await port.connect(6) == [6, 0]

    run(scenario)


def test_a_frozen_process_is_passed_over_until_it_is_back(run, monkeypatch):
    async def scenario(port):
        await port.start(1)
        port.counts[2] = 0
        with monkeypatch.context() as patch:
            patch.setattr(balancing, "_TURN_SECONDS", 0)
            assert await port.connect(6) == [6]

        await port.start(2)
        assert await port.connect(6) == [6, 6]

    run(scenario)


def test_a_caller_that_leaves_before_it_is_accepted_is_not_counted(run):
    async def scenario(port):
        with socket.create_connection(port.listener.getsockname()) as caller:
            caller.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        await port.start(1)
        while port.counts[1]:
            await asyncio.sleep(0.001)
        await port.start(2)
        assert await port.connect(4) == [2, 2]

    run(scenario)
