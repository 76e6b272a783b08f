"""What a budget with 500,000 admissions in its window adds to a submission and to a preflight.

Cards with and without one take turns on one server, so that other load and a drifting machine cancel out.
"""

import asyncio
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict

import psutil
import yaml

from tests.support import refunds
from tests.support.paths import ROOT
from tests.support.server import LargerServer
from tests.system.benchmarks.figures import cpu_seconds
from tests.system.benchmarks.goals.line import Line

SPENT = 500_000
ROUNDS, CARDS_IN_A_TURN = 30, 10
PLAIN = "orders.plain"
COMPARED = {"orders.count": "one budget", "orders.refund": "two budgets, a schema"}
_orders = itertools.count()


def _matrix():
    """The shop's, beside two reversible tools that are automatic by the same condition. One has a budget."""
    document = yaml.safe_load(refunds.matrix({"max": 10**9}, {"max": 10**9}))
    tools = [PLAIN, "orders.count"]
    document["environments"]["default"]["effects"].append("reversible_write")
    document["tools"] |= {tool: {"effect": "reversible_write"} for tool in tools}
    document["rules"].append({"name": "small", "tools": tools, "when": "args.amount < 50", "route": "auto"})
    document["budgets"].append({"name": "one", "tools": tools[1:], "sum": "args.amount", "max": 10**9, "per": "1d"})
    return yaml.safe_dump(document)


def measure(server):
    server.settings["SECONDKEY_WRITES_PER_MINUTE"] = "1000000"
    server.apply_matrix(_matrix())
    token = server.add_agent("robot")
    subprocess.run([sys.executable, "-m", __name__], env=server.environment, cwd=ROOT, check=True)
    web = server.spawn("serve", "--port", server.port)
    if isinstance(server, LargerServer):
        server.spawn("worker")
    server.wait_until_ready(web, server.url)
    with Line(server.port, {"Authorization": f"Bearer {token}"}) as line, asyncio.Runner() as runner:
        runner.run(_rounds(server, web, line, 3))
        figures = runner.run(_rounds(server, web, line, ROUNDS))
        line.close()
    for call, unit in itertools.product(("Submission", "Preflight"), ("latency", "CPU")):
        plain = figures[PLAIN, call, unit]
        yield f"{call}, {unit}, no budget", f"{statistics.median(plain) * 1000:.2f} ms"
        for tool, label in COMPARED.items():
            ratios = [with_it / without for with_it, without in zip(figures[tool, call, unit], plain, strict=True)]
            yield f"{call}, {unit}, {label}", f"{statistics.median(ratios) - 1:+.0%}"


async def _rounds(server, web, line, count):
    """Returns each turn's median latency and mean CPU time, by tool and call."""
    figures, orders = defaultdict(list), itertools.cycle(itertools.permutations([PLAIN, *COMPARED]))

    async def turn(tool, call, requests):
        answers, seconds, processes = [], [], [psutil.Process(web.pid), *_database_sessions(server)]
        before = cpu_seconds(processes)
        for path, body in requests:
            started = time.perf_counter()
            answers.append(await line.call(f"/api/v1/cards{path}", body))
            seconds.append(time.perf_counter() - started)
        figures[tool, call, "CPU"].append((cpu_seconds(processes) - before) / len(requests))
        figures[tool, call, "latency"].append(statistics.median(seconds))
        return answers

    for tool in itertools.chain.from_iterable(itertools.islice(orders, count)):
        actions = [refunds.refund(next(_orders))["action"] | {"tool": tool} for _ in range(CARDS_IN_A_TURN)]
        cards = await turn(tool, "Submission", [("", {"action": each}) for each in actions])
        preflights = [
            (f"/{card['id']}/preflight", {"attempt": "1", "digest": card["digest"], "action": action})
            for card, action in zip(cards, actions, strict=True)
        ]
        await turn(tool, "Preflight", preflights)
        for card in cards:
            await line.call(f"/api/v1/cards/{card['id']}/outcome", {"attempt": "1", "result": "succeeded"})
    return figures


def _database_sessions(server):
    if not isinstance(server, LargerServer):
        return []
    others = "datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    return [psutil.Process(pid) for (pid,) in server.query(f"SELECT pid FROM pg_stat_activity WHERE {others}")]


def _fill():
    from django.db import connection

    from admission.card.document import Card
    from approvals.cards import services
    from approvals.db import locks
    from approvals.models import Agent
    from tests.support.spends import fill

    services.submit(Agent.objects.get(), Card.parse(refunds.refund("first")))
    with locks.long_statements(), connection.cursor() as cursor:
        for budget in ("one", "all-refunds"):
            fill(budget, SPENT)
        fill("per-customer", 4, pots=map(str, range(1000)))
        cursor.execute(
            "VACUUM ANALYZE approvals_spend" if connection.vendor == "postgresql" else "PRAGMA wal_checkpoint(TRUNCATE)"
        )


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
    django.setup()
    _fill()
