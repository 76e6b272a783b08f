"""A reviewer's decision while many agents wait, each on a card of its own."""

import asyncio
import contextlib
import statistics
import time

from tests.system.benchmarks.goals.contenders import AGENTS, Peer
from tests.system.benchmarks.goals.report import show
from tests.system.benchmarks.goals.stage import in_rounds
from tests.system.benchmarks.goals.throughput import settled

ROUNDS, DECISIONS, CROWD = 3, 11, 1000


async def submit_many(contender, count, more_fields=dict):
    """Pairs of a card and the line on which its agent can wait."""
    lines = [contender.agent() for _ in range(AGENTS)]

    async def share(at):
        with lines[at] as agent:
            return [(await contender.submit(agent, **more_fields()), agent.twin()) for _ in range(at, count, AGENTS)]

    shares = await asyncio.gather(*map(share, range(AGENTS)))
    await settled(contender)
    return [pair for each in shares for pair in each]


async def decision_ms(contender, cards):
    """Several reviewers, one every 0.2 s, none of whom waits for the one before."""

    async def decide(at, card):
        await asyncio.sleep(0.2 * at)
        with contender.reviewer() as reviewer:
            started = time.perf_counter()
            await contender.approve(reviewer, card)
            return time.perf_counter() - started

    taken = await asyncio.gather(*(decide(at, cards.pop()[0]) for at in range(DECISIONS)))
    return 1000 * statistics.median(taken)


@contextlib.asynccontextmanager
async def waiting(contender, pairs):
    async def wait(card, agent):
        with agent:
            await contender.wait(agent, card)

    waits = []
    for card, agent in pairs:
        waits.append(asyncio.create_task(wait(card, agent)))
        await asyncio.sleep(0.002)
    try:
        await _all_have_asked(contender, pairs[-1])
        yield
        assert not any(each.done() for each in waits), next(each for each in waits if each.done()).exception()
    finally:
        for each in waits:
            each.cancel()
        await asyncio.gather(*waits, return_exceptions=True)


async def _all_have_asked(contender, last):
    """Requests are read in order of arrival."""
    card, agent = last
    with agent.twin() as probe:
        await probe.call(card["path"] if isinstance(contender, Peer) else f"{card['path']}?wait=0.05")
    await asyncio.sleep(1)


async def measure(stage):
    crowds = {}

    async def with_a_crowd(contender):
        if contender not in crowds:
            crowds[contender] = await submit_many(contender, CROWD)
        spare = await submit_many(contender, DECISIONS)
        async with waiting(contender, crowds[contender]):
            return await decision_ms(contender, spare)

    with stage.everyone() as contenders:
        show(f"A decision while {CROWD:,} agents wait, ms", await in_rounds(contenders, with_a_crowd, ROUNDS))
