"""From before a reviewer's approval is sent until the agent has read of it."""

import asyncio
import json
import random
import statistics
import time

from tests.system.benchmarks.goals.line import read_message
from tests.system.benchmarks.goals.report import ratios, show
from tests.system.benchmarks.goals.stage import in_rounds
from tests.system.benchmarks.goals.throughput import round_trip

ROUNDS, CARDS = 3, 20


async def delay(contender, hear, **fields):
    """Each card has an agent of its own. They are approved one by one, at no fixed beat."""

    async def heard_at(agent, card):
        with agent:
            await hear(agent, card)
            return time.perf_counter()

    agents = [contender.agent() for _ in range(CARDS)]
    with contender.agent() as agent, contender.reviewer() as reviewer:
        for _ in range(5):
            await round_trip(contender, agent, reviewer)
        cards = [await contender.submit(each, **fields) for each in agents]
        hearing = [asyncio.create_task(heard_at(*each)) for each in zip(agents, cards, strict=True)]
        await asyncio.sleep(1.2)
        sent = []
        for card in cards:
            sent.append(time.perf_counter())
            await contender.approve(reviewer, card)
            await asyncio.sleep(random.uniform(0.05, 0.25))
    return 1000 * statistics.median(
        end - start for start, end in zip(sent, await asyncio.gather(*hearing), strict=True)
    )


async def delay_by_webhook(contender):
    told = {}

    def telling(card_id):
        return told.setdefault(card_id, asyncio.Event())

    async def receive(reader, writer):
        _head, body = await read_message(reader)
        telling(contender.card_in_webhook(json.loads(body))).set()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        writer.close()

    async def hear(_agent, card):
        await asyncio.wait_for(telling(card["path"].rpartition("/")[2]).wait(), 60)

    async with await asyncio.start_server(receive, "127.0.0.1") as receiver:
        with contender.webhook(f"http://127.0.0.1:{receiver.sockets[0].getsockname()[1]}/") as fields:
            return await delay(contender, hear, **fields)


async def measure(stage):
    async def both_ways(contender):
        return await delay(contender, contender.wait), await delay_by_webhook(contender)

    with stage.everyone() as contenders:
        figures = await in_rounds(contenders, both_ways, ROUNDS)
    waiting, webhook = ({name: [each[at] for each in rounds] for name, rounds in figures.items()} for at in (0, 1))
    show("Decision to waiting agent, ms. The peer's agent polls", waiting)
    show("Decision to webhook, ms", webhook)
    show("The one over the other", {name: ratios(webhook[name], waiting[name]) for name in stage.sizes})
