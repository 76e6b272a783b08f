"""What an auditor finds in the log, and on a card's record."""

import io
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from approvals.audit import checkpoints, exports
from approvals.audit.chain import Broken, Walk
from approvals.core import pauses
from approvals.db import backward_scan
from approvals.models import ChainHead, ChainLink, Content, Decision, Event, MatrixVersion
from approvals.notify import dispatch
from approvals.web.audit import log as log_page
from tests.approvals.audit.test_chain import rewrite_arguments, tampering_that_is_undone
from tests.approvals.web.reading import visit
from tests.support.shop import charges, note, refund
from tests.support.standing import Team, call

LOG = "/admin/activity"


@pytest.fixture
def card(shop, root, clock):
    body = refund(evidence=[charges(max_age="20m")])
    body["action"]["args"]["password"] = "hunter2hunter2"
    card_id = shop.waiting(body)
    clock.advance("16m")
    shop.approve(card_id, reason="Geprüft, twice")
    shop.bot.preflight(card_id)
    shop.bot.report(card_id)
    dispatch.dispatch_backlog()
    return card_id


def positions(page):
    return [each.text for each in page.root.with_class("position")]


def position_of(**such):
    return [f"#{each}" for each in ChainLink.objects.filter(**such).order_by("-pk").values_list("pk", flat=True)]


def test_each_filter_finds_its_events(shop, root, card):
    shop.site.agent("other", ["production"]).submit(note(order=9))
    assert positions(visit(root, LOG))[0] == "Not linked yet"
    dispatch.dispatch_backlog()
    today, decided = timezone.localdate(), position_of(event__type="decided")
    for query, expected in [
        ({"q": "TWICE geprüft"}, decided),
        ({"type": " Decided"}, decided),
        ({"person": "ADA", "about": "cards"}, decided),
        ({"person": "ada", "about": "installation"}, position_of(event__card=None, event__data__username="ada")),
        ({"agent": "Bot", "about": "cards"}, position_of(event__card=card)),
        ({"q": "orders.refund"}, position_of(event__card=card)),
        ({"card": card[:8].upper()}, position_of(event__card=card)),
        ({"card": f"http://localhost/cards/{card}/record"}, position_of(event__card=card)),
        ({"card": f"http://localhost/cards/{card}?tab=mine"}, position_of(event__card=card)),
        ({"since": today - timedelta(days=1), "until": today}, position_of()),
        ({"since": today + timedelta(days=1)}, []),
        ({"agent": "nobody"}, []),
    ]:
        assert positions(visit(root, f"{LOG}?{urlencode(query)}")) == expected, query
    for unfit in ("card=xyz", "since=soon", "about=x", "q=%00"):
        assert visit(root, f"{LOG}?{unfit}").status == 400


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_every_word_of_a_row_finds_it(shop, root, card, language):
    fay, gil = (shop.site.person(name, ["finance"]) for name in ("fay", "gil"))
    large = shop.waiting(refund(900, order=8))
    shop.approve(large, fay)
    gil.decide(large, "reject", reason="ЖДЁМ", rejects="timing", suggestion="Tomorrow")
    pauses.pause(None, reason="Drill")
    root.http.cookies.set("secondkey_language", language, domain="localhost.local")
    dispatch.dispatch_backlog()

    def rows(query=""):
        found = visit(root, f"{LOG}?{query}").root.part("activity") or ()
        return [each for each in found if each.tag == "li"]

    def words_of(row):
        return " ".join(each.text for each in row if each.tag in ("p", "blockquote", "span"))

    shown = {tuple(positions(SimpleNamespace(root=row))): words_of(row) for row in rows()}
    assert len(shown) > 15
    for position, text in shown.items():
        words = text.replace("·", " ").swapcase().split()
        # Each word of a search must match, so one search tests as many as it takes.
        for some in (" ".join(words[start : start + 10]) for start in range(0, len(words), 10)):
            found = rows(urlencode({"q": some}))
            assert position in {tuple(positions(SimpleNamespace(root=row))) for row in found}, some


def test_words_are_found_in_the_sentence_and_not_in_the_json(shop, root):
    large = shop.waiting(refund(900))
    for name in ("fay", "gil"):
        shop.approve(large, shop.site.person(name, ["finance"]))
    pauses.pause(None, reason="Drill")
    dispatch.dispatch_backlog()
    assert positions(visit(root, f"{LOG}?q=stop+switch")) == position_of(event__type="paused")
    assert positions(visit(root, f"{LOG}?q=approved")) == position_of(event__type="decided")
    assert positions(visit(root, f"{LOG}?q=revision")) == []


@pytest.mark.parametrize("seconds", [0, 60], ids=["out of time", "in time"])
def test_paging_misses_and_repeats_nothing(root, card, monkeypatch, seconds):
    monkeypatch.setattr(log_page, "PAGE_SIZE", 2)
    monkeypatch.setattr(backward_scan, "IDS", 4)
    monkeypatch.setattr(backward_scan, "SECONDS", seconds)
    # Not the first of all: on PostgreSQL, the tests before this one leave a gap of thousands of ids.
    seen, query, first = [], "?about=cards", Event.objects.filter(card=card).earliest("id").id
    while query and int(query.partition("before=")[2] or first + 1) > first:
        page = visit(root, LOG + query)
        seen += positions(page)
        query = next(
            (each.attributes["href"] for each in page.root if "before=" in each.attributes.get("href", "")), ""
        )
    assert seen == position_of(event__card=card)


def test_the_downloads_verify_with_the_key_on_the_page(root, card):
    checkpoint, key = checkpoints.read(root.http.get(f"{LOG}/checkpoint").text.strip())
    chain = visit(root, LOG)["chain"]
    assert (key in chain, checkpoint.hash in chain) == (True, True)
    exports.verify(io.BytesIO(root.http.get(f"{LOG}/export").content), Walk([checkpoint]), [key])

    ChainHead.objects.update(hash="0")
    assert "end of the chain was changed" in visit(root, f"{LOG}/checkpoint")
    with pytest.raises(Broken, match="The server found this"):
        exports.verify(io.BytesIO(root.http.get(f"{LOG}/export").content), Walk(), [key])


def test_the_record_says_who_allowed_it_on_what_evidence_and_what_ran(root, card, clock):
    clock.advance("1h")
    page = visit(root, f"/cards/{card}/record")
    for words in ("ada approved", "Rule defaults needs 1 from reviewers", "charges Aging 16 min old", "Succeeded"):
        assert words in page["answers"]
    assert "All 6 entries are as they were written" in page["verdict"]
    for link in ChainLink.objects.filter(event__card=card):
        assert f"#{link.position} {link.hash}" in page["entries"]
    assert [each.text for each in page.root.with_class("revealed")] == ["hunter2hunter2"]
    assert page.root.text.count("hunter2") == 2


def test_the_record_of_a_covered_card_shows_the_decision_on_the_other(site, root):
    team = Team(site)
    given = team.give()
    team.run(covered := team.bot.submit(call()))
    page = visit(root, f"/cards/{covered['id']}/record")
    assert f"A standing approval of ada. ada approved on card {given['id'][:8]}" in page["answers"]
    assert "up to 20 runs" in page["cited"]
    assert page["verdict"].startswith("All ")
    assert "a worker has yet to link them" in page["verdict"]


def insert_a_vote(_card):
    vote = Decision.objects.get()
    vote.id, vote.seq, vote.ballot = None, 99, 2
    vote.save()


def delete_an_event(card):
    ChainLink.objects.filter(event__type="routed").delete()
    Event.objects.filter(card=card, type="routed").delete()


TAMPERINGS = {
    "arguments": rewrite_arguments,
    "unreadable arguments": lambda _card: Content.objects.update(text="["),
    "decision": lambda _card: Decision.objects.update(reason="Other"),
    "event": lambda _card: Event.objects.filter(type="decided").update(data=[]),
    "matrix": lambda _card: MatrixVersion.objects.update(document="{}"),
    "link": lambda _card: ChainLink.objects.filter(event__type="admitted").update(mac="00"),
    "inserted vote": insert_a_vote,
    "deleted event": delete_an_event,
}


def test_the_record_notices_tampering(root, card):
    for what, tamper in TAMPERINGS.items():
        with tampering_that_is_undone():
            tamper(card)
            assert "does not match the audit chain" in visit(root, f"/cards/{card}/record")["verdict"], what
            assert visit(root, LOG).status == 200, what
    assert "as they were written" in visit(root, f"/cards/{card}/record")["verdict"]
