"""Start to ready on a database that exists, and what an idle server takes once it has done some work."""

import asyncio

import psutil

from tests.system.benchmarks.figures import cpu_seconds, resident_mb
from tests.system.benchmarks.goals.report import show
from tests.system.benchmarks.goals.stage import in_rounds
from tests.system.benchmarks.goals.throughput import round_trip, settled

ROUNDS, IDLE_SECONDS = 5, 3
TITLES = (
    "Start to ready, s",
    "Idle memory of the web process, MB",
    "Idle memory of all its processes, MB",
    "Idle CPU of all its processes, % of a core",
)


async def restart(contender):
    contender.stop()
    took = contender.start()
    with contender.agent() as agent, contender.reviewer() as reviewer:
        for _ in range(20):
            await round_trip(contender, agent, reviewer)
    await settled(contender)
    processes = contender.family()
    before = cpu_seconds(processes)
    await asyncio.sleep(IDLE_SECONDS)
    # The clock of a process counts in hundredths of a second.
    busy = 100 * max(cpu_seconds(processes) - before, 0.01) / IDLE_SECONDS
    return took, resident_mb([psutil.Process(contender.web.pid)]), resident_mb(processes), busy


async def measure(stage):
    with stage.everyone() as contenders:
        figures = await in_rounds(contenders, restart, ROUNDS)
    for at, title in enumerate(TITLES):
        show(title, {name: [each[at] for each in rounds] for name, rounds in figures.items()})
