"""What a list of 500 actions costs, under the server's default limits: submitting, waiting, running and giving up."""

import asyncio
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from secondkey_client import Secondkey

from tests.support.process import wait_until

COUNT, QUIET_SECONDS = 500, 3


class CountingTransport:
    def __init__(self, inner):
        self.inner, self.url, self.requests = inner, inner.url, Counter()

    def send(self, request):
        self.requests["reads" if request.body is None else "writes"] += 1
        return self.inner.send(request)

    async def asend(self, request):
        self.requests["reads" if request.body is None else "writes"] += 1
        return await self.inner.asend(request)


def measure(server):
    ada = server.start().person()
    for name, loop in (("sync", _loop), ("async", lambda batch, ran: asyncio.run(_async_loop(batch, ran)))):
        yield from _approved(server, ada, name, loop)
    yield from _left_early(server, ada)


def _approved(server, ada, name, loop):
    robot, ran = server.agent(name), []
    sk = Secondkey(server.url, robot.token)
    sk._transport = counted = CountingTransport(sk._transport)
    with ThreadPoolExecutor(1) as pool:
        threads, started = threading.active_count(), time.perf_counter()
        call = pool.submit(loop, _mails(sk, name), ran)
        wait_until(lambda: counted.requests["reads"], "the first wait")
        yield f"{name}: submit {COUNT}", _since(started)
        time.sleep(1)
        before = counted.requests.total()
        time.sleep(QUIET_SECONDS)
        requests, threads = counted.requests.total() - before, threading.active_count() - threads
        yield f"{name}: wait {QUIET_SECONDS} s", f"{requests} new requests, {threads} threads with the loop's own"
        started = time.perf_counter()
        for card_id in robot.get("waiting", run=name)["cards"]:
            ada.decide(card_id, "approve", acknowledged=True)
        call.result()
    assert sorted(ran) == list(range(COUNT))
    yield f"{name}: approve one by one, run and report", _since(started)
    yield f"{name}: requests", f"{counted.requests['writes']} writes, {counted.requests['reads']} reads"
    started, again = time.perf_counter(), _mails(sk, name)
    loop(again, ran)
    assert (len(ran), len(again.already_done)) == (COUNT, COUNT)
    yield f"{name}: start again, with nothing left", _since(started)


def _left_early(server, ada):
    robot = server.agent("leaving")

    def approve_the_first(card):
        if card.status == "requires_approval" and card.data["card"]["key"] == "mail-0":
            ada.decide(card.id, "approve", acknowledged=True)

    with _mails(Secondkey(server.url, robot.token), "leaving", on_state=approve_the_first) as batch:
        next(batch).set_outcome("succeeded")
        times = []
        for _ in range(21):
            started = time.perf_counter()
            robot.get("waiting", run="leaving")
            times.append(time.perf_counter() - started)
        yield f"GET /waiting with {COUNT - 1} cards, median", f"{sorted(times)[10] * 1000:.0f} ms"
        started = time.perf_counter()
    assert not robot.get("cards", open="true")["results"]
    yield f"Leave early, and withdraw {COUNT - 1}", _since(started)


def _mails(sk, run, **options):
    mails = [
        sk.action("mail.send", {"to": f"{run}-{number}@example.com"}, key=f"mail-{number}", **options)
        for number in range(COUNT)
    ]
    return sk.actions(mails, run=run)


def _loop(batch, ran):
    with batch:
        for admitted in batch:
            ran.append(admitted.index)


async def _async_loop(batch, ran):
    async with batch:
        async for admitted in batch:
            ran.append(admitted.index)


def _since(started):
    return f"{time.perf_counter() - started:.1f} s"
