"""Deciding several cards at once."""

from uuid import UUID, uuid4

import pytest

from admission.admin.changes import SetRole
from admission.base import limits
from admission.base.errors import Invalid
from admission.state.decision_input import Decision
from approvals.cards import services
from approvals.core import pauses
from approvals.models import User
from approvals.operations import admin_changes
from tests.approvals.web.desk import CHOICE, REVIEW
from tests.approvals.web.reading import Page, open_card, visit
from tests.support.cards import matrix_with, plain_card


@pytest.fixture(autouse=True)
def _matrix(site):
    site.apply_matrix(
        matrix_with(
            {"name": "sampled", "tools": ["sampled"], "route": "auto", "sample": 1},
            {"name": "limited", "tools": ["limited"], "route": "auto", "limit": {"count": 0, "per": "1h"}},
            {"name": "theirs", "tools": ["theirs"], "route": "approval", "reviewers": "on-call"},
            {"name": "pair", "tools": ["pair"], "route": "approval", "count": 2},
        )
    )


def ticks(page):
    return [each.attributes["value"] for each in page.root if each.attributes.get("form") in ("selection", "bulk")]


def tick(*cards):
    return [f"{card['id']}:{card['digest']}" for card in cards]


def send(person, verdict, ticked, **typed):
    data = {"verdict": verdict, "card": ticked} | typed
    return Page(person, person.http.post("/cards/together", data=data, follow_redirects=True))


def confirm(page, **typed):
    fields = page.root.part("bulk").hidden_fields
    return send(page.person, fields.pop("verdict"), ticks(page), **fields, **typed)


def statuses(robot, *cards):
    return [robot.read(card["id"])["status"] for card in cards]


def decided(robot, card):
    return [each["data"] for each in robot.events(card["id"]) if each["type"] == "decided"]


def test_every_action_is_shown_as_on_its_card_before_any_is_approved(ada, robot):
    odd = plain_card(id=9007199254740993, name="report\u202etxt.hs", sql="SELECT 1\nFROM notes")
    cards = [robot.submit(each) for each in (odd | {"title": "<b>Safe</b>"}, plain_card("limited"), plain_card("pair"))]
    page = send(ada, "approve", ticks(visit(ada)))
    shown = [each.text for each in page.root.with_class("arguments")]
    assert sorted(shown) == sorted(open_card(ada, each).root.with_class("arguments")[0].text for each in cards)
    assert all(words in page["chosen"] for words in ("9007199254740993", "U+202E", "could mislead", "<b>Safe</b>"))
    assert statuses(robot, *cards) == ["requires_approval"] * 3
    assert "You approved 3 cards." in confirm(page)
    assert statuses(robot, *cards) == ["approved", "approved", "requires_approval"]
    assert [decided(robot, each)[0]["together"] for each in cards] == [3, 3, 3]
    assert "ada approved, as one of 3 cards decided together" in open_card(ada, cards[0])["timeline"]


def test_a_selection_of_one_is_not_recorded_as_together(ada, robot):
    card = robot.submit(plain_card())
    confirm(send(ada, "approve", tick(card)))
    assert ["together" in each for each in decided(robot, card)] == [False]


def test_cards_to_be_read_alone_are_named_and_the_service_refuses_them(ada, lin, robot):
    rejected, questioned = plain_card(), plain_card()
    lin.decide(robot.submit(rejected)["id"], "reject", reason="No")
    asked = robot.submit(questioned)
    lin.decide(asked["id"], "request_evidence", items=["The diff"])
    causes = {
        "not known to be reversible": robot.submit(plain_card() | {"effect": "unknown"}),
        "does not know": robot.submit(plain_card() | {"unknowns": ["Who reads it"]}),
        "spot check": robot.submit(plain_card("sampled")),
        "rejected or stopped": robot.submit(rejected),
        "questioned": robot.submit(questioned),
        "asked for evidence": robot.revise(asked["id"], plain_card() | {"unavailable": {"r1": "Lost"}}),
        "a review": robot.submit(REVIEW),
        "an answer": robot.submit({"kind": "question", "question": "How many?", "schema": {}}),
        "its own page": robot.submit(CHOICE),
    }
    page = send(ada, "approve", tick(*causes.values()))
    named = [each.text for each in page.root.part("skipped") if each.tag == "li"]
    assert [cause in text for cause, text in zip(causes, named, strict=True)] == [True] * len(causes)
    assert page.root.part("confirm") is None

    approvals = {
        UUID(card["id"]): Decision.parse({"decision": "approve", "digest": card["digest"], "acknowledged": True})
        for card in causes.values()
    }
    refused = services.decide_in_bulk(User.objects.get(username="ada"), approvals)
    assert [each.code for each in refused.values()] == ["read_alone"] * len(causes)
    assert statuses(robot, *causes.values()) == ["requires_approval"] * len(causes)


def test_what_is_too_large_to_show_is_left_out_but_can_be_rejected(ada, robot):
    large, small = robot.submit(plain_card("large", text="line\n" * 500)), robot.submit(plain_card())
    page = send(ada, "approve", tick(large, small))
    assert ("too large" in page["skipped"], ticks(page)) == (True, tick(small))
    assert "too large" in send(ada, "approve", tick(large), confirm="on")["skipped"]
    confirm(send(ada, "reject", tick(large)), reason="Too much")
    assert statuses(robot, large) == ["rejected"]


@pytest.mark.parametrize(("verdict", "status"), [("approve", "approved"), ("reject", "rejected")])
def test_a_card_that_changed_or_closed_is_skipped_and_named(ada, robot, verdict, status):
    early, late, gone, same = (robot.submit(plain_card(tool)) for tool in ("early", "late", "gone", "same"))
    listed = ticks(visit(ada))
    robot.revise(early["id"], plain_card("early"))
    page = send(ada, verdict, listed)
    assert ("early" in page["skipped"], "has revised" in page["skipped"]) == (True, True)
    robot.revise(late["id"], plain_card("late"))
    robot.withdraw(gone["id"])
    done = confirm(page, reason="Not now")
    assert f"You {status} 1 card." in done
    assert all(words in done["skipped"] for words in ("2 cards", "late", "has revised", "gone", "withdrawn"))
    assert statuses(robot, early, late, gone, same) == ["requires_approval", "requires_approval", "withdrawn", status]


def test_a_hold_or_a_pause_after_the_page_was_shown_still_counts(ada, lin, robot):
    body = plain_card()
    card, twin, other = robot.submit(body), robot.submit(body), robot.submit(plain_card())
    first, second = send(ada, "approve", tick(card)), send(ada, "approve", tick(other))
    lin.decide(twin["id"], "reject", reason="No")
    assert "rejected or stopped" in confirm(first)["skipped"]
    pauses.pause(None, reason="Incident")
    assert "stop switch is on" in confirm(second)["skipped"]
    assert decided(robot, card) == decided(robot, other) == []


def test_any_selection_is_rejected_with_one_reason(ada, robot):
    cards = [robot.submit(each) for each in (plain_card() | {"unknowns": ["Much"]}, REVIEW, CHOICE)]
    page = confirm(send(ada, "reject", ticks(visit(ada))), reason=" ", suggestion="Ask <b>first</b>")
    assert (page.status, page["reject-suggestion"], len(ticks(page))) == (400, "Ask <b>first</b>", 3)
    assert "You rejected 3 cards." in confirm(page, reason="Frozen today", rejects="timing")
    assert all("ada rejected the timing: Frozen today" in robot.read(each["id"])["message"] for each in cards)


def test_a_selection_that_no_page_offered(site, ada, robot):
    theirs, mine = robot.submit(plain_card("theirs")), robot.submit(plain_card())
    page = send(ada, "approve", [*tick(theirs, mine, mine), f"{uuid4()}:0"], confirm="on")
    assert ("You approved 1 card." in page, "2 cards were skipped" in page, "theirs" in page) == (True, True, False)
    root = site.person("root", admin=True)
    assert ticks(visit(root, "/?tab=waiting")) == []
    assert "Only members of on-call" in send(root, "approve", tick(theirs), confirm="on")["skipped"]
    assert [send(ada, "approve", [each]).status for each in ("", theirs["id"], "x:y", f"{mine['id']}:\0")] == [400] * 4
    assert send(ada, "stop", tick(mine), confirm="on", reason="No").status == 400
    assert statuses(robot, theirs, mine) == ["requires_approval", "approved"]


def test_the_selection_has_a_limit(ada, robot):
    card = robot.submit(plain_card())
    assert "Select at least one card" in send(ada, "approve", [])
    many = [f"{uuid4()}:0" for _ in range(limits.BULK_CARDS)]
    assert "At most 50 cards" in send(ada, "approve", [*tick(card), *many], confirm="on")
    assert "You approved 1 card." in send(ada, "approve", [*tick(card), *many[1:]], confirm="on")
    with pytest.raises(Invalid):
        services.decide_in_bulk(User.objects.get(username="ada"), {uuid4(): None for _ in range(len(many) + 1)})


def test_an_auditor_selects_and_decides_nothing(ada, robot):
    card = robot.submit(plain_card())
    admin_changes.submit(None, SetRole(username="ada", role="auditor"))
    page = visit(ada, "/?tab=waiting")
    assert (page.listed, ticks(page)) == ([card["id"]], [])
    assert send(ada, "approve", tick(card), confirm="on").status == 403
