"""What a card says of a decision or a failure is true, and in a reviewer's words."""

import pytest
from django.utils import translation

from admission.base.reasons import reason
from approvals.display.wording import reasons
from approvals.display.wording.reasons import in_words
from tests.approvals.web.desk import CHOICE, REVIEW, desk_matrix
from tests.approvals.web.reading import open_card, visit
from tests.support.shop import card, refund


def test_a_colleagues_edit_is_not_called_the_agents_revision(site, robot, ada, lin):
    site.apply_matrix(desk_matrix())
    asked = robot.submit({"action": {"tool": "grave", "args": {"amount": 5}}, "editable": True})
    page = open_card(ada, asked)
    lin.decide(asked["id"], "approve", args={"amount": 6}, acknowledged=True)
    assert "lin has edited this card" in page.decide("approve", acknowledged="on")["refusal"]

    robot.revise(asked["id"], {"action": {"tool": "grave", "args": {"amount": 6}}, "title": "Again"})
    assert "The agent has revised this card" in page.decide("approve", acknowledged="on", reason="Fine")["refusal"]


def test_an_open_page_says_who_changed_the_card_although_a_vote_followed(site, robot, ada, lin):
    site.apply_matrix(desk_matrix())
    edited, revised = (
        robot.submit({"action": {"tool": "grave", "args": {"amount": amount}}, "editable": True}) for amount in (5, 50)
    )
    page = open_card(ada, edited)
    lin.decide(edited["id"], "approve", args={"amount": 6}, acknowledged=True)
    assert "cannot be approved. lin edited the arguments." in page.live_update()

    page = open_card(ada, revised)
    robot.revise(revised["id"], {"action": {"tool": "grave", "args": {"amount": 60}}})
    lin.decide(revised["id"], "approve", acknowledged=True)
    assert "cannot be approved. The agent revised it." in page.live_update()


def test_a_suggestion_is_not_taken_back_by_the_advice(shop):
    with_one = shop.ada.decide(shop.waiting(), "reject", reason="Too much", suggestion="Send a voucher")["message"]
    without = shop.ada.decide(shop.waiting(refund(order=8)), "reject", reason="Too much")["message"]

    assert "Send a voucher. Do not run the action. You may ask for what was suggested" in with_one
    assert "another way" not in with_one
    assert without.endswith("do not try to reach the same end another way.")


@pytest.mark.parametrize(("body", "what"), [(REVIEW, "conclusion"), (CHOICE, "options")])
def test_a_question_has_no_action_to_reject(site, robot, ada, body, what):
    asked = robot.submit(body)
    assert "action" not in asked["message"]

    message = ada.decide(asked["id"], "reject", reason="No")["message"]

    assert f"ada rejected the {what}: No." in message
    assert "action" not in message
    assert f"ada rejected the {what}" in open_card(ada, asked)["standing"]


@pytest.mark.parametrize(
    ("result", "words"),
    [("done", "ada did it by hand"), ("abandoned", "ada abandoned it"), ("handed_back", "ada handed it back")],
)
def test_the_timeline_says_how_a_takeover_ended(shop, result, words):
    shop.ada.decide(card_id := shop.waiting(), "take_over", reason="Mine")
    page = visit(shop.ada, f"/cards/{card_id}")
    shop.ada.decide(card_id, "finish_takeover", result=result, reason="That is all")

    assert words in visit(shop.ada, f"/cards/{card_id}")["timeline"]
    assert words in page.live_update()


def test_a_card_shows_no_code(shop):
    bodies = [refund(), card("orders.purge", {"order": 7}), refund(effect="sensitive_write"), refund(evidence=[])]
    ids = [shop.waiting(body) for body in bodies]
    pages = [visit(shop.ada, f"/cards/{card_id}") for card_id in ids]

    assert "An action that is irreversible needs a person." in pages[0]["why"]
    assert "production does not allow an action that is unclassified." in pages[1]["standing"]
    assert "production does not allow an action that is sensitive." in pages[2]["standing"]

    page = pages[0]
    shop.ada.decide(ids[0], "take_over", reason="Mine")
    assert "This card is taken over. ada took it over" in page.decide("approve", acknowledged="on")["refusal"]
    assert not any("_write" in each.root.text for each in pages)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("No matching overloads found : _>_(string, int)", "a value is of another type than it expects"),
        ('Key not found in map : "amount"', 'the card has no "amount"'),
        ("divide by zero", "it divides by zero"),
        ("integer overflow", "a number is too large for it"),
        ("Iteration budget exceeded", "it takes too many steps"),
        ("amount is text, not a number", "amount is text, not a number"),
    ],
)
def test_a_stored_error_of_the_library_is_put_in_words(cause, words):
    text = "The condition of rule %(rule)s failed (%(cause)s), so the rule applies."

    assert f"({words})" in in_words(reason("condition_error", text, rule="large", cause=cause))


def test_what_a_card_lacks_is_put_in_words():
    lacks = reason("action_card_incomplete", "The card must also carry: %(names)s.", names="success_criteria, rollback")

    assert in_words(lacks) == "The card must also carry: success criteria, a rollback."


def test_why_a_condition_failed_is_said_in_the_readers_language():
    with translation.override("zh-hans"):
        assert reasons.condition_error("amount is text, not a number").startswith("amount 是文本")
        assert reasons.condition_error("amount is missing") == "缺少 amount"
