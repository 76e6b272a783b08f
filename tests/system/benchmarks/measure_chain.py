"""What the audit chain costs: round trips on one server, whose chain is cut out for every other short run."""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.cards import plain_card
from tests.system.benchmarks.figures import cpu_seconds

PAIRS, ROUND_TRIPS, CALLERS = 20, 40, 4

# Outbox entries are still written and dispatched, since notices and webhooks need them too.
WITH_A_SWITCH = f"""#!{sys.executable}
import os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
django.setup()
from approvals.cli import main
from approvals.audit import linking
from approvals.core import events
from approvals.db import rows
from approvals.models import OutboxEntry

def switched(chained, bare):
    return lambda *given: (bare if os.path.exists("no-chain") else chained)(*given)

def add(batch, made, *_records):
    rows.insert(made)
    batch.insert(entries := [rows.new(OutboxEntry, event_id=each.id) for each in made])
    return entries

events.add_with, linking.link = switched(events.add_with, add), switched(linking.link, lambda entries: None)
main()
"""


def measure(server):
    (program := server.directory / "secondkey").write_text(WITH_A_SWITCH)
    program.chmod(0o700)
    server.settings["SECONDKEY_WRITES_PER_MINUTE"] = "1000000"
    agent = server.agent()
    server.add_user("ada")
    server.scripts = server.directory
    ada, switch = server.start().person(), server.directory / "no-chain"

    def round_trip(_number):
        state = agent.submit(plain_card())
        ada.decide(state["id"], "approve", digest=state["digest"], acknowledged=True)
        assert agent.preflight(state["id"])["allowed"]

    def run(*, chained):
        switch.unlink(missing_ok=True) if chained else switch.touch()
        [(links,)] = server.query("SELECT count(*) FROM approvals_chainlink")
        started, cpu = time.perf_counter(), cpu_seconds(server.family())
        with ThreadPoolExecutor(CALLERS) as callers:
            list(callers.map(round_trip, range(ROUND_TRIPS)))
        seconds = time.perf_counter() - started
        while server.query("SELECT 1 FROM approvals_news LIMIT 1"):
            time.sleep(0.05)
        assert (server.query("SELECT count(*) FROM approvals_chainlink") != [(links,)]) == chained
        return seconds, cpu_seconds(server.family()) - cpu

    run(chained=True)
    # The order alternates, so that a machine that speeds up or slows down favours neither.
    pairs = [{each: run(chained=each) for each in (at % 2 == 0, at % 2 == 1)} for at in range(PAIRS)]
    rates = [PAIRS * ROUND_TRIPS / sum(pair[each][0] for pair in pairs) for each in (True, False)]
    yield "Round trips a second, chained / not", f"{rates[0]:.1f} / {rates[1]:.1f}"
    yield "Throughput lost", _mean([1 - pair[False][0] / pair[True][0] for pair in pairs])
    yield "Server CPU added", _mean([pair[True][1] / pair[False][1] - 1 for pair in pairs])


def _mean(shares):
    return (
        f"{statistics.mean(shares):.1%}, with a standard error of {statistics.stdev(shares) / len(shares) ** 0.5:.1%}"
    )
