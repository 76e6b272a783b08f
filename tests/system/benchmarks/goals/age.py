"""The same requests to a young and an old installation, in turns."""

import contextlib
import statistics
import subprocess
import sys
import time

from tests.support.cards import matrix_with
from tests.support.paths import ROOT
from tests.system.benchmarks import history
from tests.system.benchmarks.goals.crowd import submit_many
from tests.system.benchmarks.goals.report import ratios, told
from tests.system.benchmarks.goals.stage import in_rounds, turn_of
from tests.system.benchmarks.goals.throughput import settled

YOUNG, OLD = 5000, 500_000
ROUNDS, REQUESTS, OPEN_CARDS = 5, 20, 50


async def timed(samples, request):
    started = time.perf_counter()
    answer = await request
    samples.append(1000 * (time.perf_counter() - started))
    return answer


async def requests(contender):
    taken = {"Inbox": [], "Submission": [], "Preflight": []}
    with contender.agent() as agent, contender.reviewer() as reviewer:
        for _ in range(REQUESTS):
            await timed(taken["Inbox"], reviewer.fetch("/"))
            card = await timed(taken["Submission"], contender.submit(agent))
            await contender.approve(reviewer, card)
            await timed(taken["Preflight"], contender.admit(agent, card))
    await settled(contender)
    return {name: statistics.median(samples) for name, samples in taken.items()}


def sweeps(contender):
    command = [sys.executable, "-m", "tests.system.benchmarks.goals.sweeping"]
    output = subprocess.check_output(command, env=contender.server.environment, cwd=ROOT)
    return dict(zip(["Sweep, nothing due", f"Sweep, {OPEN_CARDS} due"], map(float, output.split()), strict=True))


def grow(contender, count):
    """The history is that of the agent which goes on to submit."""
    with turn_of(contender):
        contender.stop()
        contender.act_as(history.fill(contender.server, count))
        contender.server.apply_matrix(matrix_with().replace("default:", "production:"))
        contender.name = count
        contender.start()


async def measure(stage):
    for size in stage.sizes:
        with contextlib.ExitStack() as cleanup:
            pair = [cleanup.enter_context(stage.secondkey(size)) for _ in (YOUNG, OLD)]
            for contender, count in zip(pair, (YOUNG, OLD), strict=True):
                grow(contender, count)
                with turn_of(contender):
                    await submit_many(contender, OPEN_CARDS)
            figures = await in_rounds(pair, requests, ROUNDS)
            for contender in pair:
                contender.resume()
                contender.stop()
            for number in range(ROUNDS):
                for contender in pair:
                    figures[contender.name][number] |= sweeps(contender)
        print(f"\n{size}, ms: with {YOUNG:,} cards, with {OLD:,}, and the one over the other")
        for name in figures[YOUNG][0]:
            young, old = ([each[name] for each in figures[count]] for count in (YOUNG, OLD))
            print(f"  {name:<22}{told(young):<24}{told(old):<24}{told(ratios(old, young))}", flush=True)
