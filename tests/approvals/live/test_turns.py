"""A request that has stepped aside comes back before its caller's new ones, and leaves no turn behind."""

import asyncio

from approvals.live.shares import FairQueue, Share


def test_a_request_that_comes_back_waits_behind_one_new_request_at_most():
    queue, started = FairQueue(Share(1, 1), 100), []

    async def stepping_aside():
        async with queue.turn("robot") as turn:
            await asyncio.sleep(0)
            turn.release()
            await asyncio.sleep(0)
            await turn.acquire(again=True)
            return len(started)

    async def new(number):
        async with queue.turn("robot"):
            started.append(number)
            await asyncio.sleep(0)

    async def crowd():
        return await asyncio.gather(stepping_aside(), *map(new, range(50)))

    assert asyncio.run(crowd())[0] <= 2
    assert len(started) == 50


def test_a_request_that_was_cancelled_while_aside_keeps_no_turn():
    queue = FairQueue(Share(1, 1), 100)

    async def story():
        async with queue.turn("robot") as turn:
            turn.release()
        await turn.acquire(again=True)
        async with queue.turn("other", timeout=1):
            return True

    assert asyncio.run(story())
