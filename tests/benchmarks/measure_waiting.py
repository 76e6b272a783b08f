"""What one web process needs while 1,000 agents wait, each on a card of its own."""

import time

import psutil

from tests.benchmarks.figures import cpu_seconds, resident_mib
from tests.support.cards import plain_card
from tests.support.waiter import Waiter, let_waiters_park

WAITERS = 1000
IDLE_SECONDS = 10


def measure(server):
    agent = server.start().agent()
    serving, web = server.processes[0], psutil.Process(server.processes[0].pid)
    card_ids = [agent.submit(plain_card())["id"] for _ in range(WAITERS)]
    yield "Web process, nobody waiting", f"{resident_mib([web]):.0f} MiB, {web.num_threads()} threads"
    yield "Idle CPU of all processes, nobody waiting", idle_cpu(server)

    waiters = [Waiter(server.url, agent.token, card_id) for card_id in card_ids]
    let_waiters_park(server.url, agent.token, card_ids[0])
    yield "Web process, 1,000 waiting", f"{resident_mib([web]):.0f} MiB, {web.num_threads()} threads"
    yield "Idle CPU of all processes, 1,000 waiting", idle_cpu(server)
    assert not any(waiter.answered for waiter in waiters)

    started = time.perf_counter()
    assert serving.stop() == 0
    yield "SIGTERM to exit, all 1,000 answered", f"{time.perf_counter() - started:.1f} s"
    assert {waiter.answer()["next"] for waiter in waiters} == {"wait"}


def idle_cpu(server):
    processes = server.family()
    before = cpu_seconds(processes)
    time.sleep(IDLE_SECONDS)
    return f"{(cpu_seconds(processes) - before) / IDLE_SECONDS:.1%} of a core"
