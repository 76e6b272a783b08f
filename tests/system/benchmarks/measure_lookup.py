"""What a healthy source adds to each call, beyond its own time.

Cards with and without a lookup take turns on one server, so that other load and a drifting machine cancel out.
"""

import asyncio
import contextlib
import http.client
import itertools
import statistics
import time
from collections import defaultdict

import yaml

from tests.support import looking_up
from tests.support.server import LargerServer
from tests.support.shop_service import SECRET, ShopService
from tests.system.benchmarks.goals.line import Line

WARM_UP, ROUNDS = 10, 60
PLAIN, LOOKED_UP = "orders.plain", "orders.refund"
CALLS = ("Submission", "Preflight", "Submission with ?admit", "Report")


def _matrix():
    """Both tools are automatic, within one budget. Only one has a lookup, a rule that reads it, and `confirm`."""
    document = yaml.safe_load(looking_up.matrix(automatic=True))
    document["tools"][PLAIN] = {name: document["tools"][LOOKED_UP][name] for name in ("effect", "args")}
    document["rules"][-1]["tools"] = document["budgets"][0]["tools"] = [PLAIN, LOOKED_UP]
    return yaml.safe_dump(document)


def measure(server):
    server.settings["SECONDKEY_WRITES_PER_MINUTE"] = "1000000"
    with contextlib.closing(ShopService()) as shop:
        shop.connect(server)
        server.apply_matrix(_matrix())
        token = server.add_agent("robot")
        web = server.spawn("serve", "--port", server.port)
        if isinstance(server, LargerServer):
            server.spawn("worker")
        server.wait_until_ready(web, server.url)
        with Line(server.port, {"Authorization": f"Bearer {token}"}) as line, asyncio.Runner() as runner:
            seconds = runner.run(_rounds(line, shop))
            line.close()
    ms = {key: statistics.median(each[WARM_UP:]) * 1000 for key, each in seconds.items()}
    yield "The source, on a new connection", f"{ms['source']:.1f} ms"
    for call in CALLS:
        plain, with_it = ms[PLAIN, call], ms[LOOKED_UP, call]
        yield call, f"{plain:.1f} ms, with a lookup {with_it:.1f} ms: {with_it - plain - ms['source']:+.1f} ms"


async def _rounds(line, shop):
    seconds, orders = defaultdict(list), itertools.count(100)

    async def timed(tool, call, path, body):
        started = time.perf_counter()
        state = await line.call(f"/api/v1/cards{path}", body)
        seconds[tool, call].append(time.perf_counter() - started)
        return state

    for tool in [PLAIN, LOOKED_UP] * (WARM_UP + ROUNDS):
        for admits in (False, True):
            shop.orders.clear()
            shop.add_order(order := next(orders))
            body = {"action": {"tool": tool, "args": {"order": order, "amount": 100}}}
            if admits:
                state = await timed(tool, "Submission with ?admit", "?admit=1", body)
            else:
                state = await timed(tool, "Submission", "", body)
                body |= {"attempt": "1", "digest": state["digest"]}
                state = await timed(tool, "Preflight", f"/{state['id']}/preflight", body)
            assert state["allowed"]
            shop.refund(order, 100)
            await timed(tool, "Report", f"/{state['id']}/outcome", {"attempt": "1", "result": "succeeded"})
        seconds["source"].append(_own_time(shop, order))
    return seconds


def _own_time(shop, order):
    started = time.perf_counter()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", shop.server_port)) as connection:
        connection.request("GET", f"/orders/{order}", headers={"Authorization": f"Bearer {SECRET}"})
        connection.getresponse().read()
    return time.perf_counter() - started
