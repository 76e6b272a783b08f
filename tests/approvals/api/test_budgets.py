"""Budgets and argument schemas, as an agent meets them."""

from datetime import datetime, timedelta
from uuid import UUID

import pytest

from approvals.cards import erasure, sweep
from tests.support.refunds import matrix, pay, reason, refund
from tests.support.shop import codes


@pytest.fixture
def bot(site):
    site.apply_matrix(matrix())
    return site.agent("bot")


@pytest.fixture
def fay(site, bot):
    return site.person("fay", ["reviewers", "finance"])


def used(agent, customer=7):
    """Reads a pot's sum from the refusal of a card that cannot fit."""
    state = agent.submit(refund("probe", 201, customer))
    return reason(state)["message"].partition(": ")[2].partition(" of 200 used")[0]


def observe(caller, card_id, effect, **fields):
    caller.post(f"cards/{card_id}/observations", {"effect": effect, "summary": "Looked"} | fields)


def test_a_pot_is_shared_by_all_agents_and_by_both_spellings_of_a_number(site, bot):
    agents = [bot, site.agent("other")]
    states = [pay(agents[order % 2], order, customer=(7, "7")[order % 2]) for order in range(5)]

    assert [each["allowed"] for each in states] == [True] * 4 + [False]
    assert reason(states[4]) == {
        "code": "over_budget",
        "budget": "per-customer",
        "message": "This goes beyond budget per-customer: 180 of 200 used; this makes 225.",
    }
    assert states[4]["approvals_needed"] == [
        {"rule": "per-customer", "reviewers": ["finance"], "count": 1, "have": 0, "budget": True}
    ]
    assert [pay(bot, 5, 20)["allowed"], pay(bot, 6, 0.01)["allowed"], pay(bot, 7, customer=8)["allowed"]] == [
        *(True, False, True)
    ]


def test_a_vote_counts_only_for_the_budgets_that_its_author_saw(site, bot, fay):
    card_id = bot.submit(refund(1, 180))["id"]
    fay.decide(card_id, "approve", acknowledged=True)
    pay(bot, 2)

    refused = bot.preflight(card_id, expect=409)
    assert (refused["code"], refused["state"]["next"]) == ("over_budget", "wait")

    assert fay.decide(card_id, "approve", acknowledged=True, over_budgets=["per-customer"])["status"] == "approved"
    bot.preflight(card_id)
    logged = {each["type"]: each["data"] for each in bot.events(card_id)}
    assert logged["admitted"]["over_budgets"] == ["per-customer"]
    assert used(bot) == "225"


def test_a_card_is_allowed_at_the_very_time_that_a_block_named(site, bot, time_machine):
    site.apply_matrix(matrix(all_refunds={"max": 100}))
    for order, amount in enumerate([10, 30, 45]):
        time_machine.move_to(datetime.fromisoformat(f"2040-01-01T0{order}:00:00.000007Z"), tick=False)
        pay(bot, order, amount)

    blocked = pay(bot, 3)
    assert (blocked["status"], blocked["next"]) == ("blocked", "stop")
    assert reason(blocked)["until"] == "2040-01-02T01:00:00.000007Z"

    time_machine.move_to(datetime.fromisoformat(reason(blocked)["until"]) - timedelta.resolution, tick=False)
    assert not pay(bot, 3)["allowed"]
    time_machine.shift(timedelta.resolution)
    assert pay(bot, 3)["allowed"]


def test_a_calendar_day_ends_at_midnight_in_its_zone(site, bot, time_machine):
    site.apply_matrix(matrix(all_refunds={"max": 50, "per": "day", "timezone": "Europe/Berlin"}))
    time_machine.move_to(datetime.fromisoformat("2040-03-24T23:00:00Z"), tick=False)
    pay(bot, 1)

    # The clocks go forward on this day.
    time_machine.move_to(datetime.fromisoformat("2040-03-25T21:59:59Z"), tick=False)
    assert reason(pay(bot, 2))["until"] == "2040-03-25T22:00:00Z"
    time_machine.shift(1)
    assert pay(bot, 2)["allowed"]


def test_publishing_and_erasing_reset_nothing_and_a_new_name_starts_from_zero(site, bot):
    erasure.erase(UUID(pay(bot, 1)["id"]), None, "Asked for", empty_log=False)
    site.apply_matrix(matrix({"max": 60, "per": "2d"}))
    assert "45 of 60 used" in reason(pay(bot, 2))["message"]

    site.apply_matrix(matrix({"name": "renamed"}))
    assert used(bot) == "0"
    site.apply_matrix(matrix())
    assert used(bot) == "45"


def test_only_a_person_gives_an_amount_back_and_may_take_that_back(bot, fay, clock):
    card_id = bot.post("cards?admit=1", refund(1), expect=201)["id"]
    pay(bot, 2, 10)
    bot.report(card_id, "not_executed")
    observe(bot, card_id, "not_happened", evidence=[{"id": "bank", "summary": "None", "observed_at": clock.stamp()}])
    assert used(bot) == "55"

    observe(fay, card_id, "not_happened")
    assert used(bot) == "10"
    observe(fay, card_id, "happened")
    assert used(bot) == "55"


def test_an_amount_counts_again_when_its_agent_contradicts_the_person(bot, fay):
    card_id = bot.post("cards?admit=1", refund(1), expect=201)["id"]
    observe(fay, card_id, "not_happened")
    assert used(bot) == "0"
    bot.report(card_id)
    assert used(bot) == "45"


def test_a_clock_that_is_set_back_frees_nothing_and_lengthens_no_window(bot, clock, clock_watch):
    clock_watch()
    pay(bot, 1)
    clock.step_back("3d")
    sweep.sweep()
    pay(bot, 2, 5)
    clock.advance("23h")
    assert used(bot) == "50"
    clock.advance("2h")
    assert used(bot) == "0"


def test_an_action_that_any_agent_was_admitted_goes_to_a_person_for_a_day(site, bot, clock):
    other, first = site.agent("other"), bot.post("cards?admit=1", refund(1), expect=201)["id"]
    bot.report(first, "not_executed")

    again = pay(other, 1)
    assert (again["status"], reason(again, "previously_admitted")["card"]) == ("requires_approval", first)
    clock.advance("25h")
    assert pay(other, 1)["allowed"]


def test_each_fault_in_the_arguments_has_its_place(bot):
    state = bot.submit({"action": {"tool": "orders.refund", "args": {"order": 1, "amount": -900}}})

    assert (state["status"], state["next"], set(codes(state))) == ("blocked", "stop", {"args_invalid"})
    assert {each["pointer"]: each["message"] for each in state["reasons"]} == {
        "/action/args/customer": "args.customer is required.",
        "/action/args/amount": "args.amount must be greater than 0.",
    }
