"""One request that waits for all the cards of a run."""

from tests.support.shop import refund


def test_it_names_the_agents_own_waiting_cards_of_that_run(shop):
    first, second, _other = (shop.bot.submit(refund(order=n, run=run)) for n, run in enumerate(["r", "r", "s"]))
    before = shop.bot.get("waiting", run=" r ")
    assert before["cards"] == {first["id"]: first["seq"], second["id"]: second["seq"]}
    assert shop.bot.get("waiting", run="r") == before
    assert shop.site.agent("stranger").get("waiting", run="r")["cards"] == {}

    shop.bot.withdraw(first["id"])
    after = shop.bot.get("waiting", run="r")
    assert (list(after["cards"]), after["version"] == before["version"]) == ([second["id"]], False)


def test_a_card_that_is_due_expires_without_the_sweep(shop, clock):
    shop.bot.submit(refund(run="r", expires_in="1m"))
    clock.advance("2m")
    assert shop.bot.get("waiting", run="r")["cards"] == {}


def test_a_blocked_card_is_named_only_if_waiting_can_help(shop):
    shop.bot.preflight(shop.approved(refund()))
    repeat, forbidden = shop.bot.submit(refund(run="r")), shop.bot.submit(refund(run="r", environment="nowhere"))
    assert [(each["status"], each["next"]) for each in (repeat, forbidden)] == [
        ("blocked", "wait"),
        ("blocked", "stop"),
    ]
    assert list(shop.bot.get("waiting", run="r")["cards"]) == [repeat["id"]]


def test_it_needs_a_run_and_an_agent(shop):
    for query in ({}, {"run": " "}, {"wait": 1}):
        assert shop.bot.get("waiting", expect=400, **query)["errors"][0]["pointer"] == "/run"
    shop.ada.get("waiting", run="r", expect=403)
