"""A list of cards costs what it shows: it reads no body, and an update sends only what changed."""

import gc
import re
import weakref

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from admission import engine
from approvals.cards import erasure, sweep, transitions
from approvals.models import Card
from approvals.web.inbox import queue
from tests.approvals.web.desk import CHOICE, REVIEW, desk_matrix, run
from tests.approvals.web.reading import Page, open_card, visit
from tests.support.cards import plain_card
from tests.support.shop import note, refund


@pytest.fixture
def short_pages(monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 2)


def test_no_list_reads_a_body(site, robot, ada):
    site.apply_matrix(desk_matrix({"name": "again", "tools": ["again"], "route": "approval", "standing_for": "1h"}))
    for body in (plain_card(order="first"), REVIEW, CHOICE):
        robot.submit(body)
    ada.decide(robot.submit(plain_card("grave", order="second"))["id"], "approve")
    ada.decide(robot.submit(plain_card() | {"scope": {"targets": ["db/7"]}})["id"], "take_over", reason="Mine")
    run(robot, ada, plain_card() | {"success_criteria": ["It is there", "It is right"]})
    again = robot.submit(plain_card("again", order="third"))["id"]
    ada.decide(again, "approve", standing={"for": "1h", "uses": 3})
    robot.withdraw(robot.submit(plain_card(order="fourth"))["id"])
    shown = {
        "/": ["order first", "The cache causes", "How to migrate"],
        "/live": ["order first"],
        "/live/waiting": ["3 cards wait"],
        "/?tab=waiting": ["order second", "1 of 2"],
        "/?tab=unsettled": ["Blocks writes to db/7"],
        "/?tab=verify": ["Success means: It is there (+1)"],
        "/?tab=closed": ["order fourth"],
        "/standing": ["order third"],
        "/history": ["order first", "order fourth"],
    }

    with CaptureQueriesContext(connection) as queries:
        pages = {path: visit(ada, path) for path in shown}

    assert {path: [words for words in shown[path] if words in page] for path, page in pages.items()} == shown
    assert [each["sql"] for each in queries if "approvals_content" in each["sql"]] == []


def test_a_list_reads_a_short_copy_of_a_large_state(site, robot, ada):
    site.apply_matrix(desk_matrix())
    card = robot.submit(plain_card() | {"scope": {"targets": [f"db/{n}/{'x' * 200}" for n in range(100)]}})
    ada.decide(card["id"], "take_over", reason="Mine")

    row = Card.objects.get()
    assert len(row.short_state_text) < 2000 < len(row.state_text) / 10
    assert re.search(r"Blocks writes to db/\d+/x+… \(\+99\)", visit(ada, "/?tab=unsettled")["queue"])


@pytest.mark.parametrize(("verdict", "words"), [("approve", "too large to show"), ("reject", "Reject 1 card")])
def test_a_selection_reads_no_large_body(robot, ada, verdict, words):
    card = robot.submit(plain_card(rows=list(range(1000))))

    with CaptureQueriesContext(connection) as queries:
        sent = ada.http.post("/cards/together", data={"verdict": verdict, "card": f"{card['id']}:{card['digest']}"})

    assert words in Page(ada, sent)
    assert [each["sql"] for each in queries if "approvals_content" in each["sql"]] == []


def test_a_body_is_freed_as_soon_as_its_card_has_been_looked_at(shop):
    card_id = shop.waiting()
    gc.disable()
    try:
        content = weakref.ref(transitions.apply(card_id, engine.Tick()).card.content)
        assert content() is None
    finally:
        gc.enable()


def test_an_erased_card_leaves_nothing_in_its_row(site, robot):
    card = robot.submit(plain_card(customer="Ada Lovelace"))
    assert "Lovelace" in Card.objects.get().gist_text

    erasure.erase(card["id"], None, "Asked for")

    assert "Lovelace" not in repr(list(Card.objects.values()))


def test_a_change_under_another_tab_sends_only_the_counts(shop):
    shop.waiting()
    page = visit(shop.ada)
    shop.bot.submit(note())

    update = page.live_update()

    assert "Waiting 1" in update
    assert update.listed == []


@pytest.mark.parametrize("cause", ["takeover", "unknown effect"])
def test_a_card_leaves_the_queue_once_its_target_is_blocked(shop, cause):
    holder = shop.waiting(refund(1)) if cause == "takeover" else shop.admitted(refund(1))
    same_target, elsewhere = shop.waiting(refund(2)), shop.waiting(refund(order=8))
    if cause == "takeover":
        shop.ada.decide(holder, "take_over", reason="Mine")
    else:
        shop.bot.report(holder, "unknown")

    sweep.sweep()

    assert Card.objects.get(id=same_target).status == "blocked"
    assert visit(shop.ada).listed == [elsewhere]
    assert "Blocks 1 card" in visit(shop.ada, "/?tab=unsettled")[f"item-{holder}"]
    assert not Card.objects.filter(has_new_claim=True).exists()


def test_the_queue_stays_on_the_page_of_the_open_card(shop, short_pages):
    ids = [shop.waiting(refund(order=order)) for order in range(6)]

    after = open_card(shop.ada, {"id": ids[2]}).decide("approve", acknowledged="on")

    assert (after.path, after.listed) == (f"/cards/{ids[3]}", ids[3:5])


def test_deciding_several_leads_back_to_their_page(shop, short_pages):
    ids = [shop.waiting(refund(order=order)) for order in range(6)]
    page = visit(shop.ada, "/?page=2")
    sent = {"verdict": "reject", "card": page.root.part(f"pick-{ids[2]}").attributes["value"]}

    asking = Page(shop.ada, shop.ada.http.post(page.root.part("selection").attributes["action"], data=sent))
    sent |= {"confirm": "on", "reason": "No", "rejects": "action"}
    done = shop.ada.http.post(asking.root.part("bulk").attributes["action"], data=sent, follow_redirects=True)

    assert Page(shop.ada, done).listed == ids[3:5]
