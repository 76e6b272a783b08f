"""How much gets done in a second, by callers that send the next request as soon as they have an answer."""

import asyncio
import time

from tests.system.benchmarks.goals.report import show
from tests.system.benchmarks.goals.stage import in_rounds

CALLERS = 8
# The warm-up lets the work in the background reach its full swing before we count.
WARM_UP_SECONDS, SECONDS = 0.7, 3


async def round_trip(contender, agent, reviewer, _card=None):
    card = await contender.submit(agent)
    await contender.approve(reviewer, card)
    assert await contender.is_approved(agent, card)
    await contender.admit(agent, card)


async def submission(contender, agent, _reviewer, _card):
    await contender.submit(agent)


async def read(contender, agent, _reviewer, card):
    assert not await contender.is_approved(agent, card)


async def rate(contender, step):
    begins = time.perf_counter() + WARM_UP_SECONDS
    ends = begins + SECONDS

    async def caller():
        done = 0
        with contender.agent() as agent, contender.reviewer() as reviewer:
            card = await contender.submit(agent)
            while time.perf_counter() < ends:
                await step(contender, agent, reviewer, card)
                done += begins <= time.perf_counter() < ends
        return done

    done = sum(await asyncio.gather(*(caller() for _ in range(CALLERS))))
    # No step makes more than four events.
    assert contender.backlog() <= 4 * done / 2, "The audit chain fell behind, so the rate could not be kept up."
    await settled(contender)
    return done / SECONDS


async def settled(contender):
    while contender.backlog():
        await asyncio.sleep(0.1)


async def measure(stage):
    with stage.everyone(two_webs=True) as contenders:
        for title, step, rounds in [("Round trips", round_trip, 5), ("Reads", read, 2), ("Submissions", submission, 2)]:
            figures = await in_rounds(contenders, lambda each, step=step: rate(each, step), rounds)
            show(f"{title} a second", figures)
