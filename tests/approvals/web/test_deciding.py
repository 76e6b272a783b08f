import pytest

from approvals.core import pauses
from tests.approvals.web.reading import open_card, visit
from tests.support.cards import matrix_with, plain_card


@pytest.fixture(autouse=True)
def _known_tools(site):
    site.apply_matrix(matrix_with())


def test_the_buttons_follow_the_card(ada, robot):
    card = robot.submit(plain_card())
    assert list(open_card(ada, card).offered) == ["approve", "reject", "request_evidence", "take_over", "stop"]
    ada.decide(card["id"], "approve")
    assert list(open_card(ada, card).offered) == ["take_over", "stop"]
    robot.preflight(card["id"])
    assert list(open_card(ada, card).offered) == ["observe", "feedback"]


def test_after_a_decision_the_next_card_opens_and_then_the_inbox(ada, robot):
    first, second, third = (robot.submit(plain_card()) for _ in range(3))
    page = open_card(ada, second).decide("approve")
    assert (page.path, "You approved notes.write." in page) == (f"/cards/{third['id']}", True)
    page = page.decide("reject", reason="No")
    assert page.path == f"/cards/{first['id']}"
    assert page.decide("stop", reason="No").path == "/"


def test_a_card_with_unknowns_needs_the_acknowledgement_and_keeps_the_note(ada, robot):
    card = robot.submit(plain_card() | {"unknowns": ["Who reads it"]})
    page = open_card(ada, card).decide("approve", reason="Looks right")
    assert (page.status, "Acknowledge the card's unknowns" in page) == (400, True)
    assert page["approve-reason"] == "Looks right"
    page.decide("approve", acknowledged="on")
    assert robot.read(card["id"])["status"] == "approved"


@pytest.mark.parametrize(("reason", "cause"), [(" \r\n ", "required"), ("a\0b", "Null characters")])
def test_a_form_error_keeps_what_was_typed(ada, robot, reason, cause):
    page = open_card(ada, robot.submit(plain_card())).decide("reject", reason=reason, suggestion="Ask <b>first</b>")
    assert (page.status, cause in page["reject"]) == (400, True)
    assert page["reject-suggestion"] == "Ask <b>first</b>"
    assert "open" in page.root.part("reject").attributes


def test_each_line_is_one_request_and_the_answer_is_shown_beside_it(ada, robot, clock):
    body = plain_card()
    card = robot.submit(body)
    open_card(ada, card).decide("request_evidence", items=" The diff \r\n\r\nThe log\r\n")
    assert [each["text"] for each in robot.read(card["id"])["evidence_requests"]] == ["The diff", "The log"]
    item = {"id": "diff", "summary": "One line", "observed_at": clock.stamp(), "answers": ["r1"]}
    robot.revise(card["id"], body | {"evidence": [item], "unavailable": {"r2": "It was rotated"}})
    page = open_card(ada, card)
    assert "Answers ada's request “The diff”" in page["evidence"]
    assert "The diff asked by ada Answered One line" in page["checklist"]
    assert "The log asked by ada Unavailable The agent says: It was rotated" in page["checklist"]
    robot.revise(card["id"], body)
    assert "0 of 2 answered The diff asked by ada No longer answered" in open_card(ada, card)["checklist"]


def test_too_many_requests_name_the_limit(ada, robot):
    page = open_card(ada, robot.submit(plain_card())).decide("request_evidence", items="x\n" * 5000)
    assert (page.status, "limit" in page["request_evidence"]) == (400, True)


def test_a_form_that_no_page_sends_decides_nothing(ada, robot):
    card = robot.submit(plain_card())
    for sent in [{}, {"decision": "maybe"}, {"decision": "approve"}, {"decision": "observe"}]:
        assert ada.http.post(f"/cards/{card['id']}", data=sent).status_code in (400, 409)
        assert robot.read(card["id"])["seq"] == card["seq"]


def test_a_slip_in_a_field_does_not_hide_that_the_card_was_revised(ada, robot):
    card = robot.submit(plain_card())
    page = open_card(ada, card)
    robot.revise(card["id"], plain_card())
    assert "The agent has revised this card" in page.decide("reject", reason="")["refusal"]


def test_an_approval_after_the_deadline_is_refused(ada, robot, clock):
    card = robot.submit(plain_card() | {"expires_in": "1m"})
    page = open_card(ada, card)
    clock.advance("2m")
    assert "Silence is not consent" in page.decide("approve")["refusal"]


def test_a_stop_switch_takes_approve_away_and_says_so(ada, robot):
    card = robot.submit(plain_card())
    pauses.pause(None, "Incident")
    page = open_card(ada, card)
    assert "approve" not in page.offered
    assert page["why-not"] == "A stop switch is on: Incident"


def test_a_takeover_of_an_unknown_outcome_needs_an_observation_first(ada, robot):
    card = robot.submit(plain_card())
    ada.decide(card["id"], "approve")
    robot.preflight(card["id"])
    robot.report(card["id"], "unknown", detail="The connection dropped")
    page = open_card(ada, card).decide("take_over", reason="I will look")
    assert "Record an observation" in page["why-not"]
    page = page.decide("observe", effect="not_happened", summary="The note is not there")
    assert "The connection dropped" in page["aftermath"]
    assert "Observed by ada" in page["aftermath"]
    page.decide("finish_takeover", result="abandoned", reason="Not needed")
    assert visit(ada, "/?tab=closed").listed == [card["id"]]
