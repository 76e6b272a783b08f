import gc
import uuid
import weakref
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.cards import erasure, queries, sweep
from approvals.cards.inbox import Inbox, Tab
from approvals.core import pauses
from approvals.models import Agent, Card, User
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
    unknown = robot.submit(plain_card() | {"prior_effect": "unknown"})["id"]
    ada.decide(returned, "request_evidence", items=["More"])
    ada.decide(taken, "take_over", reason="Mine")
    ada.decide(rejected, "reject", reason="No")
    ada.decide(half_approved, "approve")
    assert {tab: visit(ada, f"/?tab={tab}").listed for tab in ("mine", "waiting", "unsettled", "closed")} == {
        "mine": [fresh],
        "waiting": [returned, half_approved],
        "unsettled": [taken, unknown],
        "closed": [rejected],
    }
    assert visit(lin).listed == [fresh, half_approved]
    assert visit(ada, f"/cards/{taken}").listed == [taken, unknown]


def test_cards_with_a_key_are_listed_as_they_would_be_without(site, ada, robot):
    rules = [
        {"name": "theirs", "tools": ["theirs"], "route": "approval", "reviewers": "on-call"},
        {"name": "both", "tools": ["both"], "route": "approval", "reviewers": "on-call"},
        {"name": "both too", "tools": ["both"], "route": "approval"},
        {"name": "never", "tools": ["never"], "route": "block"},
    ]
    site.apply_matrix(matrix_with(*rules))
    people = [ada, site.person("kim", groups=["on-call"]), site.person("root", groups=[], admin=True)]
    ids = [robot.submit(plain_card(tool))["id"] for tool in ("a", "theirs", "both", "never", "b", "c", "d")]
    moved, returned = ids[4], ids[6]
    robot.revise(moved, plain_card("theirs"))
    ada.decide(returned, "request_evidence", items=["More"])
    robot.revise(returned, plain_card("d") | {"unavailable": {"r1": "There is none"}})
    robot.submit(plain_card() | {"prior_effect": "unknown"})

    def lists():
        found = []
        for inbox in (Inbox(User.objects.get(username=each.name)) for each in people):
            cards = queries.visible_to(inbox.user).order_by("created_at")
            places = [(tab := inbox.tab_of(each), inbox.count_before(each, tab)) for each in cards]
            pages = [[str(row.card.id) for at in (0, 2, 4) for row in inbox.page(tab, at, at + 2).rows] for tab in Tab]
            following = [inbox.next_after(each, Tab.MINE) for each in cards]
            found.append((pages, inbox.counts(), places, following, inbox.waiting_ids()))
        return found

    with_keys = lists()
    assert Card.objects.exclude(inbox_key="").update(inbox_key="") == 5
    assert with_keys == lists()
    assert with_keys[0][0][0] == [returned, ids[0], ids[2], ids[5]]
    assert moved in with_keys[0][0][1]


def test_a_cached_row_follows_the_clock_its_agent_and_its_reader(site, ada, robot, clock):
    evidence = {"id": "log", "summary": "Read", "observed_at": clock.stamp("28m"), "max_age": "40m"}
    row = "item-" + robot.submit(plain_card() | {"expires_in": "30m", "evidence": [evidence]})["id"]
    first = visit(ada)[row]
    assert ("robot 11 min left" in first, "Evidence aging" in first) == (True, False)
    clock.advance("10s")
    Agent.objects.update(name="android")
    assert "android 11 min left" in visit(ada)[row]
    clock.advance("2m")
    later = visit(ada)[row]
    assert ("android 9 min left" in later, "Evidence aging" in later) == (True, True)

    assert visit(ada, f"/cards/{row[5:]}").root.part(row).attributes["aria-current"] == "page"
    assert "aria-current" not in visit(ada).root.part(row).attributes
    ada.http.headers["Accept-Language"] = "zh"
    assert "left" not in visit(ada)[row]


def test_a_row_is_rendered_again_only_when_its_card_changes(ada, robot):
    card = robot.submit(plain_card(customer="Lovelace"))
    robot.withdraw(card["id"])
    assert "Lovelace" in visit(ada, "/?tab=closed")
    assert [sql for sql in queries_of(ada, "/?tab=closed") if "gist_text" in sql] == []
    erasure.erase(card["id"], None, "Asked for")
    assert "Lovelace" not in visit(ada, "/?tab=closed")


def test_an_idle_process_drops_the_row_of_an_erased_card(ada, robot, monkeypatch):
    card = robot.submit(plain_card(customer="Lovelace"))
    queue._row_cache.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(queue, "Timer", timer := Mock())
        visit(ada)
    erasure.erase(card["id"], None, "Asked for")
    [row] = map(weakref.ref, queue._row_cache().values())
    assert "Lovelace" in row().after_time

    seconds, when_due = timer.call_args.args
    timer.return_value.start.assert_called_once()
    when_due()
    gc.collect()
    assert (seconds, row()) == (300, None)


def test_colleagues_share_a_row_and_a_reader_outside_the_group_does_not(site, ada, lin, robot):
    root, card = site.person("root", groups=[], admin=True), robot.submit(plain_card("grave"))
    pick = f"pick-{card['id']}"
    assert visit(ada).root.part(pick)
    assert [sql for sql in queries_of(lin, "/") if "gist_text" in sql] == []
    ada.decide(card["id"], "approve")
    voter, outsider = visit(ada, "/?tab=waiting"), visit(root, "/?tab=waiting")
    assert voter.listed == outsider.listed == [card["id"]]
    assert (voter.root.part(pick) is None, outsider.root.part(pick) is None) == (False, True)


def test_a_page_reads_its_banners_once(ada):
    pauses.pause(None, "Incident")
    visit(ada)
    assert len([sql for sql in queries_of(ada, "/") if 'FROM "approvals_pause"' in sql]) == 1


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


def test_a_live_update_is_empty_until_something_changes(ada, robot):
    page = visit(ada)
    assert page.live_update().status == 204
    card = robot.submit(plain_card())
    assert page.live_update().listed == [card["id"]]
    page = visit(ada)
    pauses.pause(None, "Incident")
    assert "A stop switch is on for everything" in page.live_update()


def test_a_live_update_says_how_the_open_card_changed_and_never_carries_it(ada, lin, robot):
    card = robot.submit(plain_card("grave"))
    page = open_card(ada, card)
    lin.decide(card["id"], "approve")
    assert "This card has changed. lin approved." in page.live_update()
    lin.decide(card["id"], "reject", reason="On second thought")
    assert "Rejected now. lin rejected it." in page.live_update()
    robot.revise(card["id"], plain_card())
    update = page.live_update()
    assert "old revision, which cannot be approved. The agent revised it." in update
    assert update.offered == {}


def test_a_live_update_takes_any_query(ada):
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
        run(robot, ada, unknown := plain_card(), "unknown")
        robot.submit(unknown)
        sweep.sweep()

    paths = ["/live", *(f"/?tab={tab}" for tab in Tab)]

    def rows_and_queries(path):
        queue._row_cache.cache_clear()
        with CaptureQueriesContext(connection) as captured:
            return len(visit(ada, path).listed), len(captured)

    add_one_of_each()
    few = [rows_and_queries(path) for path in paths]
    add_one_of_each()
    assert all(rows and statements for rows, statements in few)
    assert [rows_and_queries(path) for path in paths] == [(2 * rows, statements) for rows, statements in few]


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
        statements = [sql for path in ("/", "/live", f"/cards/{card['id']}") for sql in queries_of(ada, path)]
        steps = []
        for sql in (sql for sql in statements if 'FROM "approvals_card"' in sql):
            cursor.execute(f"EXPLAIN {'QUERY PLAN' if sqlite else ''} {sql}")
            steps += [row[-1] for row in cursor.fetchall() if "approvals_card " in f"{row[-1]} "]
    assert any("inbox_cards" in step for step in steps)
    scans = [step for step in steps if step.startswith("SCAN") or "Seq Scan" in step]
    partial = ("inbox_cards", "cards_to_accept", "cards_with_new_claims")
    assert [step for step in scans if not any(index in step for index in partial)] == []
