import uuid
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.cards import sweep
from approvals.cards.inbox import Tab
from approvals.core import pauses
from approvals.models import Card
from approvals.web.inbox import queue
from tests.approvals.web.desk import CHOICE, desk_matrix, run
from tests.approvals.web.reading import open_card, visit
from tests.support.cards import matrix_with, plain_card


@pytest.fixture(autouse=True)
def _known_tools(site):
    site.apply_matrix(matrix_with({"name": "two", "route": "approval", "count": 2, "tools": ["grave"]}))


def test_every_card_is_under_one_tab(ada, lin, robot):
    cards = [robot.submit(plain_card())["id"] for _ in range(4)]
    fresh, returned, taken, rejected = cards
    half_approved = robot.submit(plain_card("grave"))["id"]
    doubted = robot.submit(plain_card() | {"prior_effect": "unknown"})["id"]
    ada.decide(returned, "request_evidence", items=["More"])
    ada.decide(taken, "take_over", reason="Mine")
    ada.decide(rejected, "reject", reason="No")
    ada.decide(half_approved, "approve")
    assert {tab: visit(ada, f"/?tab={tab}").listed for tab in ("mine", "waiting", "unsettled", "closed")} == {
        "mine": [fresh],
        "waiting": [returned, half_approved],
        "unsettled": [taken, doubted],
        "closed": [rejected],
    }
    assert visit(lin).listed == [fresh, half_approved]
    assert visit(ada, f"/cards/{taken}").listed == [taken, doubted]


def test_a_card_returns_to_someone_whose_vote_was_voided(ada, robot):
    card = robot.submit(plain_card("grave"))
    ada.decide(card["id"], "approve")
    robot.revise(card["id"], plain_card("grave"))
    assert visit(ada).listed == [card["id"]]


def test_an_expired_card_leaves_the_inbox_with_no_worker(ada, robot, clock):
    robot.submit(plain_card() | {"expires_in": "1m"})
    clock.advance("2m")
    assert visit(ada).listed == []


def test_a_long_queue_is_paged_with_its_count(ada, robot, monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 2)
    ids = [robot.submit(plain_card())["id"] for _ in range(5)]
    page = visit(ada, "/?page=2")
    assert (page.listed, "3 to 4 of 5" in page) == (ids[2:4], True)
    assert visit(ada, "/?page=99").listed == ids[4:]
    assert visit(ada, "/?tab=%00&page=-1").listed == visit(ada, f"/?page={'9' * 5000}").listed == ids[:2]


def test_news_is_empty_until_something_changes(ada, robot):
    page = visit(ada)
    assert page.news().status == 204
    card = robot.submit(plain_card())
    assert page.news().listed == [card["id"]]
    page = visit(ada)
    pauses.pause(None, "Incident")
    assert "A stop switch is on for everything" in page.news()


def test_news_tells_how_the_open_card_changed_and_never_carries_it(ada, lin, robot):
    card = robot.submit(plain_card("grave"))
    page = open_card(ada, card)
    lin.decide(card["id"], "approve")
    assert "This card has changed. lin approved." in page.news()
    lin.decide(card["id"], "reject", reason="On second thought")
    assert "Rejected now. lin rejected it." in page.news()
    robot.revise(card["id"], plain_card())
    news = page.news()
    assert "old revision, which cannot be approved. The agent revised it." in news
    assert news.offered == {}


def test_news_takes_any_query(ada):
    assert ada.http.get("/live?wait=soon&card=%00&seq=-1&told=x&page=1e9").status_code == 200


def queries_of(person, path):
    with CaptureQueriesContext(connection) as captured:
        assert person.http.get(path).status_code == 200
    return [each["sql"] for each in captured]


def test_more_rows_need_no_more_queries(site, ada, robot):
    site.apply_matrix(desk_matrix())

    def add_one_of_each():
        body = plain_card()
        returned = robot.submit(body)["id"]
        ada.decide(returned, "request_evidence", items=["More"])
        robot.revise(returned, body | {"unavailable": {"r1": "There is none"}})
        robot.submit(CHOICE)
        ada.decide(robot.submit(plain_card("grave"))["id"], "approve")
        robot.withdraw(robot.submit(plain_card())["id"])
        run(robot, ada, plain_card())
        run(robot, ada, doubted := plain_card(), "unknown")
        robot.submit(doubted)
        sweep.sweep()

    paths = ["/live", *(f"/?tab={tab}" for tab in Tab)]
    add_one_of_each()
    few = [len(queries_of(ada, path)) for path in paths]
    rows = [len(visit(ada, path).listed) for path in paths]
    add_one_of_each()
    assert [len(visit(ada, path).listed) for path in paths] == [2 * count for count in rows]
    assert 0 not in rows
    assert [len(queries_of(ada, path)) for path in paths] == few


def test_a_card_returns_first_and_marked_to_the_person_who_asked(ada, lin, robot):
    older, asked = robot.submit(plain_card())["id"], robot.submit(body := plain_card())["id"]
    ada.decide(asked, "request_evidence", items=["The log"])
    robot.revise(asked, body | {"unavailable": {"r1": "It was rotated"}})
    mine, theirs = visit(ada), visit(lin)
    assert (mine.listed, "Back for you" in mine[f"item-{asked}"]) == ([asked, older], True)
    assert (theirs.listed, "Back for you" in theirs) == ([older, asked], False)


def add_closed_copies(card_id, count):
    values = Card.objects.filter(id=card_id).values().get()
    Card.objects.bulk_create(
        Card(**values | {"id": uuid.uuid4(), "changed_at": values["changed_at"] - timedelta(minutes=age)})
        for age in range(count)
    )


def test_slow_with_age_no_query_reads_through_the_closed_cards(ada, robot):
    add_closed_copies(robot.withdraw(robot.submit(plain_card())["id"])["id"], 2000)
    card = robot.submit(plain_card())
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        if not sqlite:
            cursor.execute("ANALYZE approvals_card")
        queries = [sql for path in ("/", "/live", f"/cards/{card['id']}") for sql in queries_of(ada, path)]
        steps = []
        for sql in (sql for sql in queries if 'FROM "approvals_card"' in sql):
            cursor.execute(f"EXPLAIN {'QUERY PLAN' if sqlite else ''} {sql}")
            steps += [row[-1] for row in cursor.fetchall() if "approvals_card " in f"{row[-1]} "]
    assert any("inbox_cards" in step for step in steps)
    scans = [step for step in steps if step.startswith("SCAN") or "Seq Scan" in step]
    partial = ("inbox_cards", "cards_to_accept", "cards_with_new_claims")
    assert [step for step in scans if not any(index in step for index in partial)] == []
