"""A server with 10,000 open cards: a reviewer's inbox, and a decision while all their agents wait."""

import statistics
import time

import psutil

from tests.system.benchmarks.figures import resident_mb
from tests.system.benchmarks.goals.crowd import DECISIONS, decision_ms, submit_many, waiting
from tests.system.benchmarks.goals.report import ratios, show
from tests.system.benchmarks.goals.stage import in_rounds, turn_of

CARDS, ROUNDS, LOADS = 10_000, 5, 10


async def inbox_ms(contender):
    taken = []
    with contender.reviewer() as reviewer:
        for _ in range(LOADS):
            started = time.perf_counter()
            await reviewer.fetch("/")
            taken.append(time.perf_counter() - started)
    return 1000 * statistics.median(taken)


async def figures_of(quiet, busy):
    quiet.name, busy.name = 2, CARDS
    for contender in (quiet, busy):
        with turn_of(contender):
            cards = await submit_many(contender, contender.name)
    inbox = await in_rounds([quiet, busy], inbox_ms, ROUNDS)
    with turn_of(busy):
        spare = await submit_many(busy, 4 * DECISIONS)
        idle = [await decision_ms(busy, spare) for _ in range(2)]
        async with waiting(busy, cards):
            crowded = [await decision_ms(busy, spare) for _ in range(2)]
            memory = resident_mb([psutil.Process(busy.web.pid)])
    return {
        "The inbox with two open cards, ms": inbox[2],
        f"The inbox with {CARDS:,}, over that": ratios(inbox[CARDS], inbox[2]),
        f"Memory of the web process while {CARDS:,} agents wait, MB": [memory],
        "A decision meanwhile, over its time when nobody waits": ratios(crowded, idle),
    }


async def measure(stage):
    figures = {}
    for size in stage.sizes:
        with stage.secondkey(size) as quiet, stage.secondkey(size) as busy:
            figures[size] = await figures_of(quiet, busy)
    for title in figures[size]:
        show(title, {name: each[title] for name, each in figures.items()})
