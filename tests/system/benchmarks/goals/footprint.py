"""Start to ready on a database that exists, and what an idle server takes once it has done some work."""

import asyncio
import contextlib

import psutil

from tests.system.benchmarks.figures import cpu_seconds, resident_mb
from tests.system.benchmarks.goals.report import show
from tests.system.benchmarks.goals.stage import in_rounds, turn_of
from tests.system.benchmarks.goals.throughput import round_trip, settled

RESTARTS = 3
# Together they span a minute, and so hold everything that an idle server does now and then.
IDLE_ROUNDS, IDLE_SECONDS = 2, 30


async def restart(contender):
    contender.stop()
    took = contender.start()
    with contender.agent() as agent, contender.reviewer() as reviewer:
        for _ in range(20):
            await round_trip(contender, agent, reviewer)
    await settled(contender)
    return took, resident_mb([psutil.Process(contender.web.pid)]), resident_mb(contender.family())


async def idle_cpu(contenders):
    """All at once, since none has any work."""
    figures = {each.name: [] for each in contenders}
    with contextlib.ExitStack() as turns:
        for each in contenders:
            turns.enter_context(turn_of(each))
        # What fell due while they were suspended is not idle work.
        await asyncio.sleep(3)
        for _ in range(IDLE_ROUNDS):
            before = {each: cpu_seconds(each.family()) for each in contenders}
            await asyncio.sleep(IDLE_SECONDS)
            for each in contenders:
                figures[each.name].append(100 * (cpu_seconds(each.family()) - before[each]) / IDLE_SECONDS)
    return figures


async def measure(stage):
    with stage.everyone() as contenders:
        figures = await in_rounds(contenders, restart, RESTARTS)
        titles = "Start to ready, s", "Idle memory of the web process, MB", "Idle memory of all its processes, MB"
        for at, title in enumerate(titles):
            show(title, {name: [each[at] for each in rounds] for name, rounds in figures.items()})
        show("Idle CPU of all its processes, % of a core", await idle_cpu(contenders))
