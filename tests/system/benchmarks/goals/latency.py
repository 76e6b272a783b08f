"""From before a reviewer's approval is sent until the agent has read of it."""

import asyncio
import json
import random
import statistics
import time

from tests.system.benchmarks.goals.contenders import Peer
from tests.system.benchmarks.goals.line import read_message
from tests.system.benchmarks.goals.report import show
from tests.system.benchmarks.goals.stage import in_rounds
from tests.system.benchmarks.goals.throughput import round_trip

ROUNDS, CARDS = 5, 30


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
        await asyncio.sleep(1.5)
        sent = []
        for card in cards:
            sent.append(time.perf_counter())
            await contender.approve(reviewer, card)
            await asyncio.sleep(random.uniform(0.05, 0.25))
    return 1000 * statistics.median(
        end - start for start, end in zip(sent, await asyncio.gather(*hearing), strict=True)
    )


async def delay_by_webhook(peer):
    told = {}

    def telling(card_id):
        return told.setdefault(card_id, asyncio.Event())

    async def receive(reader, writer):
        _head, body = await read_message(reader)
        telling(json.loads(body)["approval_id"]).set()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        writer.close()

    async def hear(_agent, card):
        await asyncio.wait_for(telling(card["path"].rpartition("/")[2]).wait(), 60)

    async with await asyncio.start_server(receive, "127.0.0.1") as receiver:
        return await delay(peer, hear, callback_url=f"http://127.0.0.1:{receiver.sockets[0].getsockname()[1]}/")


async def measure(stage):
    async def both_ways(contender):
        waited = await delay(contender, contender.wait)
        return waited, await delay_by_webhook(contender) if isinstance(contender, Peer) else waited

    with stage.everyone() as contenders:
        figures = await in_rounds(contenders, both_ways, ROUNDS)
    ways = [", the peer polling", ", the peer by webhook"] if Peer.name in figures else [""]
    for at, way in enumerate(ways):
        show(f"Decision to waiting agent, ms{way}", {name: [each[at] for each in figures[name]] for name in figures})
