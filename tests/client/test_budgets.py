"""The client against a real server whose matrix has budgets and a schema. The tests share the budget for all."""

import contextlib
import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
import secondkey_client as client
from secondkey_client import Secondkey

from tests.client.attempts import refusal, run
from tests.support.refunds import matrix, pay, refund


@pytest.fixture(scope="module")
def server(server_with):
    server = server_with(matrix())
    server.add_user("fay", ["reviewers", "finance"])
    return server


@pytest.fixture(scope="module")
def fay(server):
    return server.person("fay")


@pytest.fixture
def robot(server):
    return server.agent(f"robot-{secrets.token_hex(4)}")


@pytest.fixture
def sk(server, robot):
    return Secondkey(server.url, robot.token)


def test_of_twenty_refunds_of_45_four_are_paid_and_the_rest_are_before_finance(server, robot, sk):
    other = server.agent("other")
    agents, paid = [sk, Secondkey(server.url, other.token)], []

    def ask(order):
        action = agents[order % 2].action(**refund(order)["action"], key=str(order), timeout=0, keep_open=True)
        with contextlib.suppress(client.Pending), action:
            paid.append(order)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, range(20)))

    waiting = [card for each in (robot, other) for card in each.get("cards", open="true")["results"]]
    assert (len(paid), len(waiting)) == (4, 16)
    for card in waiting:
        assert (card["status"], card["approvals_needed"][0]["reviewers"]) == ("requires_approval", ["finance"])
        assert "180 of 200 used; this makes 225" in card["message"]


def test_it_waits_for_finance_when_the_room_is_gone_at_its_preflight(robot, sk, fay):
    def on_state(card):
        seen.append((card.status, "over_budget" in [each["code"] for each in card.data["reasons"]]))
        if card.status == "requires_approval":
            fay.decide(card.id, "approve", acknowledged=True)
        elif len(seen) == 2:
            pay(robot, "rival", customer="racing")

    seen = []
    run(sk.action(**refund("large", 180, "racing")["action"], on_state=on_state))

    assert seen == [("requires_approval", False), ("approved", False), ("requires_approval", True), ("approved", True)]


def test_a_block_says_when_there_will_be_room(robot, sk):
    pay(robot, "first", 1, "blocked")
    error = refusal(sk.action(**refund("whole", 2000, "blocked")["action"]), client.Blocked)

    [until] = [each["until"] for each in error.state.data["reasons"] if each.get("budget") == "all-refunds"]
    assert (error.code, f"There will be room at {until}." in str(error)) == ("over_budget", True)
    last_paid = robot.get("cards", status="admitted")["results"][0]["admission"]["at"]
    assert datetime.fromisoformat(until) == datetime.fromisoformat(last_paid) + timedelta(days=1)


def test_faulty_arguments_are_each_named_with_their_cause(sk):
    error = refusal(sk.action("orders.refund", {"amount": -900}), client.Blocked)

    assert error.code == "args_invalid"
    for fault in ("args.order is required.", "args.customer is required.", "args.amount must be greater than 0."):
        assert fault in str(error)
    assert "Correct the arguments" in str(error)
