"""Daily work does not slow down as closed cards pile up. SQLite counts its steps, so no clock is needed."""

import random

import pytest
from django.db import connection

from approvals.cards import readings, sweep
from approvals.notify import dispatch
from tests.support import refunds
from tests.support.copies import add_copies
from tests.support.looking_up import read_due
from tests.support.shop import refund

pytestmark = pytest.mark.sqlite


def steps_of(work):
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(None), 10)
    try:
        work()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


def steps_of_daily_work(shop, order):
    def page(path):
        return lambda: shop.ada.http.get(path).raise_for_status()

    waiting = shop.waiting(refund(order=order + 1))
    body = refund(order=order, key=f"refund-{order}", run=f"run-{order}")
    steps = {"submit": steps_of(lambda: shop.bot.submit(body))}
    card_id = shop.bot.submit(body, expect=200)["id"]
    work = {
        "submit again": lambda: shop.bot.submit(body, expect=200),
        "find by key": lambda: shop.bot.get("cards", key=body["key"]),
        "find by run": lambda: shop.bot.get("cards", run=body["run"]),
        "list open": lambda: shop.bot.get("cards", open="true"),
        "inbox": page("/"),
        "waiting": page("/?tab=waiting"),
        "card": page(f"/cards/{card_id}"),
        "approve": lambda: shop.approve(card_id),
        "preflight": lambda: shop.bot.preflight(card_id),
        "report": lambda: shop.bot.report(card_id),
        "events": lambda: shop.bot.events(card_id),
        "withdraw": lambda: shop.bot.withdraw(waiting),
        "sweep": sweep.sweep,
        "news": dispatch.dispatch,
    }
    return steps | {name: steps_of(each) for name, each in work.items()}


def steps_under_budgets(payer, order):
    card_ids = []
    return {
        "submit under budgets": steps_of(lambda: card_ids.append(payer.submit(refunds.refund(order))["id"])),
        "preflight under budgets": steps_of(lambda: payer.preflight(card_ids[0])),
    }


def test_ten_times_the_history_costs_no_more_under_budgets(site):
    site.apply_matrix(refunds.matrix())
    payer, dice = site.agent(), random.Random(1)
    refunds.pay(payer, 0)
    add_copies(100, dice)
    young = steps_under_budgets(payer, 1)
    add_copies(10, dice)
    assert_no_dearer(young, steps_under_budgets(payer, 2))


def steps_with_lookups(orders, clock, order):
    orders.service.add_order(order)
    states = []
    steps = {"submit": steps_of(lambda: states.append(orders.refund(order=order)))}
    clock.advance("10m")
    card_id = states[0]["id"]
    work = {
        "beat": readings.next_due,
        "refresh": read_due,
        "approve": lambda: orders.ada.decide(card_id, "approve", acknowledged=True),
        "preflight": lambda: orders.agent.preflight(card_id),
        "confirm": lambda: (orders.service.refund(order, 100), orders.agent.report(card_id)),
    }
    return steps | {name: steps_of(each) for name, each in work.items()}


def test_ten_times_the_history_costs_no_more_with_lookups(orders, clock):
    dice = random.Random(1)
    steps_with_lookups(orders, clock, 1)
    add_copies(100, dice)
    young = steps_with_lookups(orders, clock, 2)
    add_copies(10, dice)
    assert_no_dearer(young, steps_with_lookups(orders, clock, 3))


def test_ten_times_the_history_costs_no_more(shop):
    dice = random.Random(1)
    steps_of_daily_work(shop, 0)
    add_copies(100, dice)
    young = steps_of_daily_work(shop, 10)
    add_copies(10, dice)
    assert_no_dearer(young, steps_of_daily_work(shop, 20))


def assert_no_dearer(young, old):
    # Steps are counted in tens, so each statement can be one off.
    assert {name: (young[name], old[name]) for name in young if old[name] > 1.5 * young[name] + 3} == {}
