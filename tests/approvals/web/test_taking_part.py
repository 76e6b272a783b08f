"""Review, choice, takeover, acceptance and feedback, and what a page tells of other cards."""

from datetime import datetime, timedelta

import pytest

from tests.approvals.web.desk import CHOICE, REVIEW, desk_matrix, run
from tests.approvals.web.reading import open_card, visit
from tests.support.cards import plain_card


@pytest.fixture(autouse=True)
def _matrix(site):
    hidden = {"name": "night", "route": "approval", "reviewers": "on-call", "tools": ["night.*"]}
    site.apply_matrix(desk_matrix(hidden))


def test_a_review_is_accepted_and_never_approved(ada, robot):
    card = robot.submit(REVIEW)
    page = open_card(ada, card)
    assert list(page.offered) == ["accept", "reject", "request_evidence"]
    assert ("Read only" in page, "It explains Monday" in page["criteria"]) == (False, True)
    assert "You accepted the conclusion" in page.decide("accept")
    assert robot.read(card["id"])["answer"]["decision"] == "accept"


def test_a_choice_needs_an_option_and_leaves_the_inbox_of_whoever_chose(site, ada, lin, robot):
    site.apply_matrix(desk_matrix({"name": "pair", "route": "approval", "count": 2}))
    card = robot.submit(CHOICE)
    page = open_card(ada, card).decide("choose")
    assert (page.status, "Select one of the options" in page) == (400, True)
    assert page.decide("choose", option="slowly").listed == []
    page = open_card(lin, card)
    assert "Takes a week slowly ada chose this" in page["options"]
    page.decide("choose", option="slowly")
    assert robot.read(card["id"])["answer"]["option"] == "slowly"


def test_an_approval_can_be_shortened(ada, robot, clock):
    card = robot.submit(plain_card())
    open_card(ada, card).decide("approve", valid_for="1m")
    left = datetime.fromisoformat(robot.read(card["id"])["valid_until"]) - datetime.fromisoformat(clock.stamp())
    assert timedelta(0) < left <= timedelta(minutes=1)


def test_the_five_facts_stay_apart_until_the_result_is_accepted(ada, lin, robot):
    card = run(robot, lin, plain_card() | {"success_criteria": ["The note is there"]})
    assert "Success means: The note is there" in visit(ada, "/?tab=verify")[f"item-{card['id']}"]
    page = open_card(ada, card)
    for fact in ("Approved Yes by lin", "Executed Succeeded says the agent", "Nobody looked", "Awaits a person"):
        assert fact in page["stages"]
    assert ("accept" in page.offered, "observation" in page["why-not"]) == (False, True)
    page.decide("observe", effect="happened", summary="Seen").decide("accept")
    page = open_card(ada, card)
    assert "Accepted Yes by ada" in page["stages"]
    assert (visit(ada, "/?tab=verify").listed, page.listed) == ([], [card["id"]])
    assert "Make this automatic" in page.decide("feedback", reason="Make this automatic")["timeline"]


def test_an_unknown_effect_shows_what_it_blocks(ada, robot):
    scope = {"scope": {"targets": ["notes/1"]}}
    card = run(robot, ada, plain_card() | scope, "unknown")
    robot.submit(plain_card("notes.erase") | scope)
    row = visit(ada, "/?tab=unsettled")[f"item-{card['id']}"]
    assert ("Blocks writes to notes/1" in row, "Blocks 1 card" in row) == (True, True)
    page = open_card(ada, card)
    assert ("notes.erase" in page["blocks"], "Accepted Not yet" in page["stages"]) == (True, True)


def test_a_takeover_has_notes_and_a_command_to_copy(ada, robot):
    card = robot.submit(plain_card(argv=["rm", "a b"], command="ls\u202e") | {"unknowns": ["Who reads it"]})
    page = open_card(ada, card).decide("take_over", reason="Mine").decide("note", reason="<b>Half</b> done")
    assert ("ada <b>Half</b> done" in page["notes"], "Who reads it" in page["takeover"]) == (True, True)
    assert page["copy-argv"] == "rm 'a b' Copy"
    assert (page.root.part("copy-command"), r"ls\u202e" in page["copy-JSON"]) == (None, True)


def test_a_revision_shows_what_changed(ada, robot):
    card = robot.submit(body := plain_card(size="small"))
    assert open_card(ada, card).root.part("changes") is None
    body["action"]["args"]["size"] = "large"
    robot.revise(card["id"], body | {"intent": "Tidy up"})
    page = open_card(ada, card)
    assert "evidence" in page["action"]
    shown = page["changes"]
    assert [word in shown for word in ("small", "large", "Tidy up", "nonce")] == [True, True, True, False]


def test_the_context_holds_only_cards_that_the_viewer_may_see(ada, lin, robot):
    body, in_run = plain_card(), {"run": "cleanup"}
    lin.decide(robot.submit(body | in_run)["id"], "reject", reason="Too soon", rejects="timing", suggestion="Friday")
    lin.decide(robot.submit(plain_card())["id"], "reject", reason="Another action")
    robot.submit(plain_card("night.restart") | in_run)
    page = open_card(ada, robot.submit(body | in_run))
    assert "Rejected: 2" in page["record"]
    assert "lin rejected it What is wrong: the timingToo soonTry instead: Friday" in page["precedents"]
    assert "Another action" not in page["precedents"]
    assert ("notes.write Rejected" in page["run"], "night.restart" in page) == (True, False)
