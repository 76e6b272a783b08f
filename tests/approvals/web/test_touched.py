"""A card shows what else lately touched its targets, or what it looks up."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import time_machine
import yaml

from approvals.cards import erasure, touches
from approvals.models import Touch
from tests.approvals.cards.test_age import steps_of
from tests.approvals.web.reading import open_card
from tests.approvals.web.refunding import SHOW
from tests.support.cards import matrix_with

AMOUNT = {"as": "money", "currency": "args.currency", "minor_units": True}
TOOLS = {
    "credit": {"effect": "reversible_write", "show": {"fields": {"args.cents": AMOUNT}}},
    "tag": {"effect": "reversible_write"},
    "look": {"effect": "read_only"},
}


@pytest.fixture(autouse=True)
def noon(site):
    mild = {"name": "mild", "route": "auto", "tools": [*TOOLS]}
    asked = {"name": "asked", "route": "approval", "reviewers": "on-call", "tools": ["ask"]}
    tools = TOOLS | {"ask": {"effect": "reversible_write"}}
    site.apply_matrix(yaml.safe_dump(yaml.safe_load(matrix_with(mild, asked)) | {"tools": tools}))
    with time_machine.travel((datetime.now(UTC) + timedelta(days=1)).replace(hour=12)) as traveller:
        yield traveller


def on(target, tool="credit", **args):
    return {"action": {"tool": tool, "args": args}, "scope": {"targets": [target]}}


def run(agent, body):
    card = agent.submit(body)
    agent.preflight(card["id"])
    agent.report(card["id"])
    return card


def lines(page):
    return [each.text for part in page.root.with_class("touched") for each in part if each.tag == "p"]


def links(page):
    return [each.attributes["href"] for part in page.root.with_class("touched") for each in part if each.tag == "a"]


def asking(robot):
    return robot.submit(on("orders/7", "ask"))


@pytest.fixture
def ada(site):
    return site.person("ada", groups=("reviewers", "on-call"))


def test_overlapping_targets_are_counted_by_tool_for_any_agent(site, robot, noon):
    other = site.agent("other")
    run(robot, on("orders/7", cents=1, currency="EUR"))
    noon.shift(timedelta(days=6))
    run(robot, on("orders/7", cents=10, currency="EUR"))
    noon.shift(timedelta(days=2))
    run(robot, on("orders/7/items/1", cents=10**30, currency="eur"))
    latest = run(other, on("orders", cents=20, currency="EUR"))
    for body in (on("orders/7", "tag"), on("orders/70", cents=5, currency="EUR"), on("orders/7", "look")):
        run(other, body)
    robot.submit(on("orders/7", cents=7, currency="EUR"))

    card, huge = asking(robot), f"{Decimal(10**28):,}"
    page = open_card(site.person("kim", groups=("on-call",)), card)
    assert lines(page) == [
        "1 run of tag today",
        f"2 runs of credit today {huge}.20 EUR in all",
        f"3 runs of credit in the last week {huge}.30 EUR in all",
    ]
    assert links(page) == []
    assert f"/cards/{latest['id']}" in links(open_card(site.person("root", admin=True), card))


@pytest.mark.parametrize("odd", [{"cents": 5, "currency": "USD"}, {"cents": "five", "currency": "EUR"}])
def test_there_is_no_sum_of_amounts_that_do_not_add_up(ada, robot, odd):
    run(robot, on("orders/7", cents=5, currency="EUR"))
    run(robot, on("orders/7", **odd))
    assert lines(open_card(ada, asking(robot))) == ["2 runs of credit today"]


def test_cards_without_targets_meet_at_their_lookup_address(orders):
    orders.use(show=SHOW)
    orders.paid(45)
    card = orders.paid(0.5)
    page = open_card(orders.ada, orders.refund(5))
    assert "2 runs of orders.refund on this order today 45.50 EUR in all" in page["touched-today"]
    assert lines(page) == ["2 runs of orders.refund today 45.50 EUR in all"]
    assert lines(open_card(orders.ada, card)) == ["1 run of orders.refund today 45.00 EUR in all"]


def test_a_read_stores_nothing_and_an_erasure_leaves_nothing(robot):
    run(robot, on("orders/7", "look"))
    assert not Touch.objects.exists()
    card = run(robot, on("orders/7", cents=5, currency="EUR"))
    assert Touch.objects.exists()
    erasure.erase(card["id"], None, "Asked", empty_log=False)
    assert not Touch.objects.exists()


@pytest.mark.sqlite
def test_the_page_reads_a_bounded_number_of_rows(ada, robot, monkeypatch):
    monkeypatch.setattr(touches, "MOST_ROWS", 20)
    run(robot, on("orders/7", "tag", number=1))
    card, stored, steps = asking(robot), list(Touch.objects.values("card_id", "key", "at", "tool")), []
    for copies in (30, 300):
        Touch.objects.bulk_create(Touch(**row) for row in stored * copies)
        steps.append(steps_of(lambda: open_card(ada, card)))
    assert steps[1] < 1.2 * steps[0]
    assert "too many to count" in open_card(ada, card)
