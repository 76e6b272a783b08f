"""`signed_in_within`, for every way to approve."""

import pytest
import yaml

from admission.policy.matrix import Defaults, Rule
from approvals.display.wording import rules
from tests.approvals.web.accounts.browsing import signed_in
from tests.approvals.web.desk import CHOICE, REVIEW
from tests.approvals.web.reading import open_card, visit
from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with, plain_card

CODE = "recent_sign_in_needed"


def matrix(*rules, **defaults):
    document = yaml.safe_load(matrix_with(*rules))
    document["defaults"] |= defaults
    document["tools"]["*"]["editable"] = ["amount"]
    return yaml.safe_dump(document)


@pytest.fixture
def robot(site, ada, clock):
    """Ada's sign-in is too old for the defaults."""
    site.apply_matrix(matrix(signed_in_within="15m", standing_for="1h"))
    clock.advance("16m")
    return site.agent()


def test_every_vote_needs_it_and_a_refusal_changes_nothing(ada, robot):
    editable = plain_card(amount=1) | {"editable": True}
    votes = [
        (plain_card(), "approve", {"acknowledged": True}),
        (plain_card(), "approve", {"standing": {"uses": 2, "for": "10m"}}),
        (editable, "approve", {"args": editable["action"]["args"] | {"amount": 2}}),
        (REVIEW, "accept", {}),
        (CHOICE, "choose", {"option": "now"}),
    ]
    cards = [robot.submit(body) for body, _verdict, _fields in votes]
    for card, (_body, verdict, fields) in zip(cards, votes, strict=True):
        assert ada.decide(card["id"], verdict, expect=403, **fields)["code"] == CODE
        assert robot.read(card["id"])["seq"] == card["seq"]
    ada.send("/accounts/confirm", password=PASSWORD)
    for card, (_body, verdict, fields) in zip(cards, votes, strict=True):
        assert ada.decide(card["id"], verdict, **fields)["status"] in ("approved", "answered")


def test_rejecting_and_stopping_never_need_it(site, ada, robot):
    first, second = robot.submit(plain_card()), robot.submit(plain_card())
    assert ada.decide(first["id"], "reject", reason="No")["status"] == "rejected"
    signed_in(site).decide(second["id"], "approve")
    assert ada.decide(second["id"], "stop", reason="No")["status"] == "stopped"


def test_the_page_asks_and_leads_back_to_the_card_without_deciding(ada, robot):
    card = robot.submit(plain_card())
    page = open_card(ada, card)
    assert "within the last 15" in page["stale-sign-in"]
    asked = page.decide("approve")
    assert "Incorrect password" in ada.send(asked.path, password="wrong")
    back = ada.send(asked.path, password=PASSWORD, next=asked.root.hidden_fields["next"])
    assert (back.path, back.root.part("stale-sign-in")) == (page.path, None)
    assert robot.read(card["id"])["status"] == "requires_approval"
    back.decide("approve")
    assert robot.read(card["id"])["status"] == "approved"


def test_approving_together_needs_it(ada, robot):
    card = robot.submit(plain_card())
    ticked = {"verdict": "approve", "card": f"{card['id']}:{card['digest']}"}
    for more in ({}, {"confirm": "on"}):
        assert "Confirm who you are" in ada.send("/cards/together", **ticked, **more)["skipped"]
    assert robot.read(card["id"])["status"] == "requires_approval"
    ada.send("/accounts/confirm", password=PASSWORD)
    assert "You approved 1 card" in ada.send("/cards/together", **ticked, confirm="on")


def test_an_edit_that_reaches_a_stricter_rule_needs_it(site, ada, robot):
    site.apply_matrix(matrix({"name": "big", "route": "approval", "when": "args.amount > 9", "signed_in_within": "5m"}))
    card = robot.submit(plain_card(amount=1) | {"editable": True})
    path, edit = f"/cards/{card['id']}/edit", {"digest": card["digest"], "step": "confirm", "argument-1": "10"}
    assert ada.send(path, **edit).root.hidden_fields["next"] == path
    assert robot.read(card["id"])["seq"] == card["seq"]
    ada.send("/accounts/confirm", password=PASSWORD)
    ada.send(path, **edit)
    assert robot.read(card["id"])["card"]["action"]["args"]["amount"] == 10


def test_the_shortest_wins_and_a_later_matrix_only_tightens(site, ada, robot):
    loose, strict = ({"name": each, "route": "approval", "signed_in_within": each} for each in ("1h", "15m"))
    site.apply_matrix(matrix(loose))
    before = robot.submit(plain_card())
    site.apply_matrix(matrix(loose, strict))
    during = robot.submit(plain_card())
    assert ada.decide(before["id"], "approve", expect=403)["code"] == CODE
    site.apply_matrix(matrix(loose, strict | {"signed_in_within": None}))
    assert ada.decide(during["id"], "approve", expect=403)["code"] == CODE
    assert ada.decide(robot.submit(plain_card())["id"], "approve")["status"] == "approved"


def test_the_editor_writes_it_and_the_sentence_tells_it(site):
    root = site.person("root", admin=True)
    form = visit(root, "/matrix/draft/defaults").root.hidden_fields | {"signed_in_within": "15 minutes"}
    root.http.post("/matrix/draft/defaults", data=form | {"reviewers": "reviewers"})
    assert "signed_in_within: 15m" in root.http.get("/matrix/draft/export").text
    rule = Rule.parse({"name": "all", "route": "approval", "signed_in_within": "15m"})
    assert "must have signed in within 15" in rules.rule(rule, Defaults())
