"""Forty requests for admission at once, from four agents, to two web processes."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.callers import Agent
from tests.support.process import TIMEOUT_SECONDS, free_port
from tests.support.refunds import matrix, refund

pytestmark = pytest.mark.faults

RACERS, AMOUNT = 40, 45


def start_two_web_processes(server):
    server.start()
    if server.second_url == server.url:
        server.second_url = f"http://127.0.0.1:{(port := free_port())}"
        server.wait_until_ready(server.spawn("serve", "--port", port), server.second_url)


def race(callers, cards, *, at_submission):
    """Returns the answers. `at_submission` says of each card whether it asks with `?admit`, or by a preflight."""
    start = threading.Barrier(len(cards))

    def ask(caller, card, is_at_submission):
        path, body = "cards?admit=1", card
        if not is_at_submission:
            state = caller.submit(card)
            assert state["status"] == "auto_candidate"
            path, body = f"cards/{state['id']}/preflight", card | {"attempt": "1", "digest": state["digest"]}
        start.wait(TIMEOUT_SECONDS)
        return caller.http.post(f"/api/v1/{path}", json=body)

    with ThreadPoolExecutor(len(cards)) as pool:
        return list(pool.map(ask, callers, cards, itertools.cycle(at_submission)))


def test_no_max_is_passed(make_server, size):
    server = make_server(size)
    start_two_web_processes(server)
    tokens = [server.add_agent(f"robot-{number}") for number in range(4)]
    callers = [server.keep(Agent(url, token)) for token in tokens for url in (server.url, server.second_url) * 5]

    # Each customer has room for four. With five customers, the budget for all is what runs out, at ten.
    for number, (customers, at_submission) in enumerate(
        itertools.product([2, 5], [[False], [True], [False, True, True]])
    ):
        server.apply_matrix(matrix({"name": f"each-{number}"}, {"name": f"all-{number}", "max": 11 * AMOUNT - 1}))
        cards = [refund(f"{number}-{order}", AMOUNT, order // 2 % customers) for order in range(RACERS)]

        answers = race(callers, cards, at_submission=at_submission)

        assert {each.status_code for each in answers} <= {200, 201, 409}
        bodies = [each.json() for each in answers]
        paid = Counter(each["card"]["action"]["args"]["customer"] for each in bodies if each["allowed"])
        assert (paid.total(), max(paid.values()) <= 4) == (min(4 * customers, 10), True), paid
        for refused in (each for each in bodies if not each["allowed"]):
            assert "over_budget" in [each["code"] for each in refused.get("state", refused)["reasons"]]
            assert refused.get("code", "over_budget") == "over_budget"
        assert server.query(f"SELECT count(*) FROM approvals_spend WHERE budget = 'all-{number}'") == [(paid.total(),)]
    assert "Traceback" not in server.output
