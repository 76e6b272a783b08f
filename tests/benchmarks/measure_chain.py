"""What the audit chain costs: round trips on the product, and on the product with the chain's code cut out."""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.figures import cpu_seconds
from tests.support.cards import plain_card

PAIRS, ROUND_TRIPS, CALLERS = 4, 300, 4

# The news is still written and spread, since notices and webhooks need it too.
WITHOUT_THE_CHAIN = f"""#!{sys.executable}
import os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
django.setup()
from approvals.cli import main
from approvals.models import Event, News
from approvals.services import chaining, events

def add(made, *_records):
    return News.objects.bulk_create([News(event_id=each.id) for each in Event.objects.bulk_create(made)])

events.add, chaining.link = add, lambda news: None
main()
"""


def measure(server):
    (cut := server.directory / "secondkey").write_text(WITHOUT_THE_CHAIN)
    cut.chmod(0o700)
    server.settings["SECONDKEY_WRITES_PER_MINUTE"] = "1000000"
    agent, ada = server.start().agent(), server.person()

    def round_trip(_number):
        state = agent.submit(plain_card())
        ada.decide(state["id"], "approve", digest=state["digest"], acknowledged=True)
        assert agent.preflight(state["id"])["allowed"]

    def run(scripts):
        server.stop()
        server.scripts = scripts
        server.start()
        with ThreadPoolExecutor(CALLERS) as callers:
            list(callers.map(round_trip, range(20)))
            started, cpu = time.perf_counter(), cpu_seconds(server.family())
            list(callers.map(round_trip, range(ROUND_TRIPS)))
        figures = ROUND_TRIPS / (time.perf_counter() - started), cpu_seconds(server.family()) - cpu
        while server.query("SELECT 1 FROM approvals_news LIMIT 1"):
            time.sleep(0.1)
        return figures

    pairs = [(run(Path(sys.executable).parent), run(server.directory)) for _ in range(PAIRS)]
    rates = [statistics.median(pair[side][0] for pair in pairs) for side in (0, 1)]
    yield "Round trips a second, with / without the chain", f"{rates[0]:.1f} / {rates[1]:.1f}"
    yield "Throughput lost", _spread([1 - chained[0] / bare[0] for chained, bare in pairs])
    yield "Server CPU added", _spread([chained[1] / bare[1] - 1 for chained, bare in pairs])


def _spread(shares):
    return f"median {statistics.median(shares):.1%}, from {min(shares):.1%} to {max(shares):.1%}"
