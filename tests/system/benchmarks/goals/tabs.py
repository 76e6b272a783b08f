"""The inbox and a run's table with 10,000 open cards against 100, while 20 tabs keep their inboxes up to date."""

import asyncio
import contextlib
import itertools
import re
import statistics
from html import unescape
from urllib.parse import urlencode

from tests.system.benchmarks.figures import cpu_seconds
from tests.system.benchmarks.goals.contenders import TOOL
from tests.system.benchmarks.goals.crowd import submit_many
from tests.system.benchmarks.goals.report import ratios, show
from tests.system.benchmarks.goals.stage import in_rounds, turn_of

FEW, MANY, IN_THE_RUN, TABS, ROUNDS, LOADS = 100, 10_000, 50, 20, 5, 4
# As long as a page may wait before it asks again, and then time for its answer.
SETTLE_SECONDS = 2.5
_SEEN = re.compile(r'class="seen" type="hidden" name="(\w+)" value="([^"]*)"')


@contextlib.asynccontextmanager
async def open_tabs(contender):
    """Each long-polls as static/js/live.js does."""

    def seen_in(html):
        return {name: unescape(value) for name, value in _SEEN.findall(html.decode())}

    async def listen(seen):
        with contender.reviewer() as tab:
            while True:
                seen = seen | seen_in(await tab.fetch(f"/live?{urlencode(seen | {'wait': 25})}"))
                await asyncio.sleep(0.1)

    with contender.reviewer() as reviewer:
        first = seen_in(await reviewer.fetch("/"))
    assert "queue" in first
    tabs = [asyncio.create_task(listen(first)) for _ in range(TABS)]
    try:
        await asyncio.sleep(SETTLE_SECONDS)
        yield
        assert not any(each.done() for each in tabs), next(each for each in tabs if each.done()).exception()
    finally:
        for each in tabs:
            each.cancel()
        await asyncio.gather(*tabs, return_exceptions=True)


async def fill(contender, count):
    """Returns the address of a run. Of the other cards, half stand alone and half are in other runs."""
    with contender.agent() as agent:
        cards = [await contender.submit(agent, run="measured") for _ in range(IN_THE_RUN)]
    runs = itertools.cycle([None, "a", None, "b", None, "c"])
    await submit_many(contender, count - IN_THE_RUN, lambda: {"run": next(runs)})
    address = f"/runs/{cards[0]['path'].rpartition('/')[2]}"
    with contender.reviewer() as reviewer:
        assert (await reviewer.fetch(address)).count(b'class="compared-card') == IN_THE_RUN
    return address


async def costs(contender, run):
    """The server's CPU time in ms, which other work on the machine alters less than it does the clock."""

    async def cost(work):
        processes = contender.family()
        before = cpu_seconds(processes)
        await work
        return 1000 * (cpu_seconds(processes) - before)

    async def arrival():
        with contender.agent() as agent:
            await contender.submit(agent, run=None)
        await asyncio.sleep(SETTLE_SECONDS)

    pages = {
        "The inbox": "/",
        "The inbox, filtered by tool": f"/?tool={TOOL}",
        "The inbox, filtered by agent": "/?agent=a0",
        f"A run's table of {IN_THE_RUN} cards": run,
    }
    async with open_tabs(contender):
        with contender.reviewer() as reviewer:
            figures = {
                title: statistics.median([await cost(reviewer.fetch(path)) for _ in range(LOADS)])
                for title, path in pages.items()
            }
        return figures | {f"A new card, with the updates of {TABS} tabs": await cost(arrival())}


async def measure(stage):
    figures = {}
    for size in stage.sizes:
        with stage.secondkey(size) as quiet, stage.secondkey(size) as busy:
            quiet.name, busy.name, runs = FEW, MANY, {}
            for contender in (quiet, busy):
                with turn_of(contender):
                    runs[contender] = await fill(contender, contender.name)
            figures[size] = await in_rounds([quiet, busy], lambda each, runs=runs: costs(each, runs[each]), ROUNDS)
    for title in figures[size][FEW][0]:
        few, many = (
            {size: [each[title] for each in figures[size][count]] for size in figures} for count in (FEW, MANY)
        )
        show(f"{title}, with {FEW} open cards, ms of server CPU", few)
        show(f"With {MANY:,}, over that", {size: ratios(many[size], few[size]) for size in figures})
