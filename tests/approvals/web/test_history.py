import csv
import io
import json

from approvals.cards import history
from approvals.web.history import views
from tests.approvals.web.reading import Page, visit
from tests.support.shop import note, refund


def found(person, /, **query):
    return listed(Page(person, person.http.get("/history", params=query)))


def listed(page):
    links = (each.attributes.get("href", "") for each in page.root.part("found") or ())
    return [link.removeprefix("/cards/") for link in links if link]


def export(person, kind, **query):
    return person.http.get("/history", params=query | {"export": kind}).content.decode("utf-8-sig")


def test_each_filter_narrows_the_list(shop):
    rejected = shop.waiting(refund(order=1, intent='Said "twice" in C:\\mail'))
    shop.ada.decide(rejected, "reject", reason="A duplicate ticket")
    noted = shop.waiting(note("100% 退款", environment="test"))
    others = shop.site.agent("other", ["production"]).submit(refund(order=2))["id"]

    assert found(shop.ada) == [others, noted, rejected]
    for query in [{"q": '"TWICE" c:\\mail'}, {"q": "duplicate"}, {"q": f"https://x/cards/{rejected}?tab=mine"}]:
        assert found(shop.ada, **query) == [rejected]
    assert found(shop.ada, person=" Ada") == found(shop.ada, status="Rejected") == [rejected]
    for query in [{"q": "%"}, {"q": "退款"}, {"tool": "NOTE"}, {"environment": "Test"}]:
        assert found(shop.ada, **query) == [noted]
    assert found(shop.ada, agent="Other") == [others]
    assert found(shop.ada, agent="other", status="rejected") == []


def test_days_are_the_readers(shop, time_machine):
    time_machine.move_to("2020-03-01T20:00:00Z")
    card_id = shop.waiting()
    assert found(shop.ada, since="2020-03-01", until="1 March 2020") == [card_id]
    shop.ada.http.cookies.set("secondkey_zone", "Asia/Shanghai", domain="localhost.local")
    assert (found(shop.ada, until="2020-03-01"), found(shop.ada, since="2020-03-02")) == ([], [card_id])


def test_a_bad_filter_names_its_cause_and_exports_nothing(shop):
    for query, cause in [
        ("since=01/02/2031", "year first"),
        ("since=2031-01-02&until=2031-01-01", "before"),
        ("q=%00", "Null"),
        ("status=x", "valid"),
    ]:
        page = visit(shop.ada, f"/history?{query}&export=csv")
        assert (page.status, cause in page) == (400, True)


def test_a_reviewer_finds_and_exports_only_the_cards_of_their_groups(shop):
    mine, _theirs = shop.waiting(refund(100)), shop.waiting(refund(900))
    assert found(shop.ada) == [each["id"] for each in json.loads(export(shop.ada, "json"))] == [mine]
    assert len(found(shop.site.person("root", [], admin=True))) == 2


def test_pages_and_exports_go_through_every_card_once(shop, monkeypatch):
    monkeypatch.setattr(views, "PAGE_SIZE", 2)
    monkeypatch.setattr(history, "EXPORT_BATCH", 2)
    card_ids = [shop.waiting(note(order=order)) for order in range(5)][::-1]
    shop.waiting(refund())
    seen, query = [], "?tool=note"
    while query:
        page = visit(shop.ada, f"/history{query}")
        seen += listed(page)
        query = next((each.attributes["href"] for each in page.root if each.tag == "a" and each.text == "Older"), None)
    assert seen == card_ids
    assert [each["id"] for each in json.loads(export(shop.ada, "json", tool="note"))] == card_ids
    assert [row["id"] for row in csv.DictReader(io.StringIO(export(shop.ada, "csv", tool="note")))] == card_ids


def test_exports_keep_every_digit_and_text_stays_text_in_a_spreadsheet(shop):
    titles = ["=1+1", " @SUM(A1)", "-2", "\t=1", "a;=1", "\uff1d1", "9007199254740993", "MAR-1", "true", "Plain, 退款"]
    for title in titles:
        shop.waiting(note("a;=1", order=9007199254740993, title=title))
    rows = list(csv.DictReader(io.StringIO(export(shop.ada, "csv"), newline="")))[::-1]
    assert [row["title"] for row in rows] == [
        *("'=1+1", "' @SUM(A1)", "'-2", "\t'=1", "a;'=1", "'\uff1d1", "'9007199254740993", "'MAR-1", "'true"),
        "Plain, 退款",
    ]
    assert (json.loads(rows[0]["arguments"]), ";" in rows[0]["arguments"]) == (
        {"order": 9007199254740993, "text": "a;=1"},
        False,
    )
    cards = [each["card"] for each in json.loads(export(shop.ada, "json"))][::-1]
    assert ([card["title"] for card in cards], cards[0]["action"]["args"]["order"]) == (titles, 9007199254740993)


def test_feedback_reaches_admins_beside_its_rule(shop):
    card_id = shop.waiting(refund(900))
    shop.bot.withdraw(card_id)
    shop.site.person("fay", ["finance"]).decide(card_id, "feedback", reason="Raise the <b>limit</b>")
    page = visit(shop.site.person("root", [], admin=True), "/admin/feedback")
    assert "Raise the <b>limit</b>" in page["feedback"]
    assert {"/matrix/draft/rule?name=large-refunds", f"/cards/{card_id}"} < {
        e.attributes.get("href") for e in page.root
    }
