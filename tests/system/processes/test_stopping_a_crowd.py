"""More agents can wait than can be read again while a server stops."""

import asyncio
import signal
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from approvals.live import connections, long_poll, parking
from approvals.live.bounds import Bounds
from approvals.live.threads import Answer


class SlowDjango:
    async def answer(self, scope, _body):
        await asyncio.sleep(0.02)
        scope[parking.SCOPE_KEY] = parking.ParkRequest({"card": 1}, 300, None)
        return Answer({"type": "http.response.start", "status": 200, "headers": []}, b"")


@pytest.fixture
def uvicorns_handlers():
    before = {number: signal.signal(number, lambda *_: None) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def test_those_left_over_are_asked_to_come_again(uvicorns_handlers, monkeypatch):
    monkeypatch.setattr(long_poll, "_READING_WHILE_STOPPING", 0.1)
    server, answers = (
        long_poll.LongPollMiddleware(SlowDjango(), Bounds(threads=1, connections=10_000, open_cards=50), None),
        [],
    )

    async def wait():
        messages = asyncio.Queue()
        messages.put_nowait({"type": "http.request"})

        async def send(message):
            if "status" in message:
                answers.append((message["status"], dict(message["headers"]).get(b"retry-after")))

        scope = {"type": "http", "method": "GET", "path": "/live", "query_string": b"wait=300", "headers": []}
        scope[connections.SCOPE_KEY] = SimpleNamespace(
            is_closed=False, assign_to=lambda *_owner: None, one_write=nullcontext
        )
        await server(scope, messages.get, send)

    async def stop_with_a_crowd():
        server._release_waiters_on_exit()
        crowd = asyncio.gather(*(wait() for _ in range(50)))
        await asyncio.sleep(0.05)
        signal.raise_signal(signal.SIGTERM)
        await crowd

    asyncio.run(stop_with_a_crowd())

    assert len(answers) == 50
    assert (503, b"2") in answers
    assert set(answers) <= {(200, None), (503, b"2")}
