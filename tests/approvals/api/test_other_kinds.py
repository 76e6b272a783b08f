"""Reviews, choices, acceptance and feedback. None can pass for an approval."""

import pytest

from approvals.core import pauses
from approvals.models import Card
from tests.support.shop import MATRIX, charges, note, refund

REVIEW = {"kind": "review", "environment": "production", "conclusion": "The charge is a duplicate"}
OPTIONS = [{"id": "refund", "label": "Refund it", "tradeoffs": "Costs a fee"}, {"id": 2, "label": "Give credit"}]
CHOICE = {"kind": "choice", "environment": "production", "options": OPTIONS}
PAIRS = MATRIX + "  - {name: pairs, environments: production, route: approval, reviewers: finance, count: 2}\n"


def preflight(shop, card_id):
    return shop.bot.preflight(card_id, action={"tool": "review"}, expect=409)["code"]


def test_a_review_skips_the_contract_and_ends_answered(shop):
    card = shop.bot.submit(REVIEW | {"effect": "external", "scope": {"targets": "elsewhere"}})
    assert (card["status"], card["approvals_needed"][0]["rule"]) == ("requires_approval", "defaults")
    state = shop.ada.decide(card["id"], "accept")
    assert (state["status"], state["next"], state["answer"]) == (
        "answered",
        "stop",
        {"decision": "accept", "by": "ada"},
    )
    assert preflight(shop, card["id"]) == "not_approved"
    assert shop.bot.revise(card["id"], REVIEW, expect=409)["code"] == "card_closed"


def test_no_rule_makes_a_review_automatic(shop):
    shop.site.apply_matrix(MATRIX + "  - {name: all, route: auto}\n")
    assert shop.bot.submit(REVIEW)["status"] == "requires_approval"
    assert shop.bot.submit(REVIEW | {"environment": "staging"})["status"] == "blocked"


@pytest.mark.parametrize(
    ("body", "decision", "fields"),
    [
        (REVIEW, "approve", {}),
        (REVIEW, "choose", {"option": "2"}),
        (CHOICE, "accept", {}),
        (CHOICE, "take_over", {}),
        (None, "choose", {"option": "2"}),
        (None, "accept", {}),
    ],
)
def test_one_act_never_passes_for_another(shop, body, decision, fields):
    state = shop.ada.decide(shop.waiting(body), decision, reason="Why", expect=409, **fields)["state"]
    assert (state["status"], state["decisions"]) == ("requires_approval", [])


def test_a_choice_needs_its_quorum_on_one_option(shop):
    shop.site.apply_matrix(PAIRS)
    fay, gus = (shop.site.person(name, ["finance"]) for name in ("fay", "gus"))
    card_id = shop.waiting(CHOICE)
    assert fay.decide(card_id, "choose", option="refnud", expect=400)["errors"][0]["pointer"] == "/option"
    for _ in range(2):
        fay.decide(card_id, "choose", option="refund")
    split = gus.decide(card_id, "choose", option=2)
    assert (split["status"], split["approvals_needed"][0]["have"]) == ("requires_approval", 1)
    state = fay.decide(card_id, "choose", option="2")
    assert (state["answer"], "Give credit" in state["message"]) == (
        {"decision": "choose", "by": "fay", "option": "2"},
        True,
    )


def test_a_review_can_be_sent_back_rejected_paused_and_left_to_expire(shop, clock):
    card_id = shop.waiting(REVIEW)
    shop.ada.decide(card_id, "request_evidence", items="The statement")
    assert shop.bot.revise(card_id, CHOICE, expect=400)["errors"][0]["pointer"] == "/kind"
    shop.bot.revise(card_id, REVIEW | {"evidence": [charges(answers="r1")]})
    assert shop.ada.decide(card_id, "reject", reason="Not shown")["status"] == "rejected"
    silent = shop.waiting(CHOICE)
    pauses.pause(None, "Incident")
    assert shop.ada.decide(silent, "choose", option="2", expect=409)["code"] == "paused"
    clock.advance("5h")
    assert (shop.status(silent), shop.bot.read(silent)["answer"]) == ("expired", None)


@pytest.mark.parametrize(
    ("body", "pointer"),
    [
        (CHOICE | {"options": OPTIONS[:1]}, "/options"),
        (CHOICE | {"options": OPTIONS[:1] * 2}, "/options"),
        (REVIEW | {"action": {"tool": "t"}}, "/action"),
        ({"kind": "choice"}, "/options"),
    ],
)
def test_a_malformed_review_or_choice_names_the_field(shop, body, pointer):
    assert shop.bot.submit(body, expect=400)["errors"][0]["pointer"] == pointer


@pytest.mark.parametrize(("decision", "acceptance"), [("accept", "accepted"), ("reject_result", "rejected")])
def test_a_verified_result_needs_an_observation_and_then_a_person(shop, decision, acceptance):
    shop.site.apply_matrix(MATRIX.replace("require: [scope, evidence]", "require: []\n    verify: true"))
    card_id = shop.admitted()
    assert shop.ada.decide(card_id, decision, reason="Early", expect=409)["state"]["acceptance"] is None
    assert shop.bot.report(card_id)["acceptance"] == "pending"
    assert shop.ada.decide(card_id, decision, reason="Unseen", expect=409)["code"] == "observation_needed"
    seen = {"effect": "happened", "summary": "Refunded", "evidence": [charges()]}
    assert shop.bot.post(f"cards/{card_id}/observations", seen)["acceptance"] == "pending"
    assert Card.objects.get().awaits_acceptance

    state = shop.ada.decide(card_id, decision, reason="As the bank shows")
    assert (state["status"], state["acceptance"], "As the bank" in state["message"]) == ("admitted", acceptance, True)
    assert shop.ada.decide(card_id, "accept", expect=409)["code"] == "already_decided"
    assert not Card.objects.get().awaits_acceptance

    never_ran = shop.admitted(refund(order=8))
    assert shop.bot.report(never_ran, "not_executed")["acceptance"] is None


def test_feedback_needs_a_closed_card_and_changes_nothing(shop):
    card_id = shop.waiting(note())
    assert shop.ada.decide(card_id, "feedback", reason="Ask me", expect=409)["code"] == "card_open"
    shop.bot.preflight(card_id)
    state = shop.ada.decide(card_id, "feedback", reason="Ask me next time")
    assert (state["status"], state["decisions"][0]["decision"]) == ("admitted", "feedback")
    assert shop.bot.submit(note(order=8))["status"] == "auto_candidate"


def test_notes_belong_to_an_open_takeover(shop):
    card_id = shop.waiting()
    shop.ada.decide(card_id, "note", reason="Early", expect=409)
    shop.ada.decide(card_id, "take_over", reason="Mine")
    assert shop.ada.decide(card_id, "note", reason="Rang the bank")["takeover"]["result"] is None
