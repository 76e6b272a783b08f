"""Many deadlines fall due in the same moment, while a reviewer goes on deciding."""

import asyncio
import time

from tests.system.benchmarks.goals.crowd import submit_many
from tests.system.benchmarks.goals.report import show
from tests.system.benchmarks.goals.stage import turn_of

DEADLINES, SPARE_CARDS = 5000, 120


async def rush(contender):
    spare = await submit_many(contender, SPARE_CARDS)
    # A trial shows how long submitting them all will take, since each must expire at the same moment.
    started = time.time()
    await submit_many(contender, 200)
    due = time.time() + 1.3 * (time.time() - started) * DEADLINES / 200
    await submit_many(contender, DEADLINES, lambda: {"expires_in": f"{max(1, round(due - time.time()))}s"})
    assert time.time() < due - 1, "The machine slowed down, and the cards were not all submitted in time."
    await asyncio.sleep(due - time.time())

    decisions = []
    with contender.reviewer() as reviewer:
        while contender.server.query("SELECT count(*) FROM approvals_card WHERE is_open") != [(SPARE_CARDS + 200,)]:
            started = time.perf_counter()
            await contender.approve(reviewer, spare.pop()[0])
            decisions.append(1000 * (time.perf_counter() - started))
            await asyncio.sleep(0.5)
    took = time.time() - due
    assert contender.server.query("SELECT count(*) FROM approvals_event WHERE type = 'expired'") == [(DEADLINES,)]
    return took, decisions


async def measure(stage):
    seconds, decisions = {}, {}
    for size in stage.sizes:
        with stage.secondkey(size) as contender, turn_of(contender):
            took, decisions[size] = await rush(contender)
            seconds[size] = [took]
    show(f"{DEADLINES:,} deadlines due at once, all handled after, s", seconds)
    show("Each decision meanwhile, ms", decisions)
