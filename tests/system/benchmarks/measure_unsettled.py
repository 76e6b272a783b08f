"""A round trip beside unsettled cards on other targets."""

import itertools
import time

from tests.support.shop import MATRIX
from tests.system.benchmarks.figures import spread

UNSETTLED = 5000
ROUNDS = 100


def measure(server):
    server.apply_matrix(MATRIX)
    agent, orders = server.start().agent("bot", ["test"]), itertools.count()

    def run(result):
        order, started = next(orders), time.perf_counter()
        action = {"tool": "orders.note", "args": {"order": order}}
        agent.preflight(card_id := agent.submit({"action": action, "scope": {"targets": [f"orders/{order}"]}})["id"])
        agent.report(card_id, result)
        return time.perf_counter() - started

    yield "A round trip with no unsettled card", spread([run("succeeded") for _ in range(ROUNDS)])
    for _ in range(UNSETTLED):
        run("unknown")
    yield f"With {UNSETTLED:,} on other targets", spread([run("succeeded") for _ in range(ROUNDS)])
