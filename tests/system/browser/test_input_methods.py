"""Each decision by mouse, by keyboard, and by mouse on a phone without JavaScript."""

import pytest
from playwright.sync_api import expect

from tests.approvals.web.desk import CHOICE, REVIEW, desk_matrix, run
from tests.support.cards import plain_card
from tests.system.browser.reviewer import Reviewer

pytestmark = pytest.mark.faults

KEYS = {"reject": "r", "reject_result": "r", "request_evidence": "e", "take_over": "t", "note": "n"}
KEYS |= {"finish_takeover": "d", "stop": "s", "observe": "o", "feedback": "f", "approve": "a", "accept": "y"}


@pytest.fixture(scope="module", autouse=True)
def _matrix(shared_server, team):
    shared_server.apply_matrix(desk_matrix())


class Mouse:
    def __init__(self, reviewer):
        self.reviewer, self.page = reviewer, reviewer.page

    def press(self, control, key):
        self.reviewer.click(control)

    def send(self, decision, text, first_choice=None):
        self.reviewer.send(decision, text, first_choice)

    def choose_second_option(self):
        self.page.get_by_label("Table by table").check()
        self.page.locator("#choose").click()

    def edit_first_field(self, text):
        self.page.locator(".argument input").first.fill(text)
        self.page.locator("#preview").click()


class Keyboard(Mouse):
    def press(self, control, key):
        self.reviewer.press(key)

    def send(self, decision, text, first_choice=None):
        self.reviewer.press(KEYS[decision])
        self.page.keyboard.type(text)
        if first_choice:
            self.page.keyboard.press("Tab")
            self.page.keyboard.press("Space")
        self.page.keyboard.press("Control+Enter")

    def choose_second_option(self):
        self.reviewer.press("c")
        self.page.keyboard.press("ArrowRight")
        self.page.keyboard.press("c")

    def edit_first_field(self, text):
        expect(self.page.locator(".argument input").first).to_be_focused()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(text + "\n")


@pytest.fixture(params=["mouse", "keyboard", "no script"])
def hand(request, browser, shared_server, team):
    plain = {"java_script_enabled": False, "viewport": {"width": 390, "height": 844}}
    with (
        browser.new_context(**plain if request.param == "no script" else {}) as context,
        Reviewer(context.new_page(), shared_server.url) as reviewer,
    ):
        reviewer.share_session(team[0])
        yield (Keyboard if request.param == "keyboard" else Mouse)(reviewer)


def decided(robot, card):
    return [each["decision"] for each in robot.read(card["id"])["decisions"]]


def test_evidence_takeover_and_feedback(hand, robot):
    ada, card = hand.reviewer, robot.submit(plain_card())
    steps = [
        ("request_evidence", None, "You asked for evidence"),
        ("take_over", None, "You took over"),
        ("note", None, "Your note"),
        ("finish_takeover", "Done by hand", "You finished"),
        ("feedback", None, "Your feedback"),
    ]
    for decision, choice, done in steps:
        ada.open(card)
        hand.send(decision, "a word", choice)
        ada.sees(done)
    assert decided(robot, card) == [step[0] for step in steps]


def test_approve_stop_and_reject(hand, robot):
    ada, card, other = hand.reviewer, robot.submit(plain_card()), robot.submit(plain_card())
    ada.open(card)
    hand.press("#approve", "a")
    ada.sees("You approved")
    hand.send("reject", "No")
    ada.sees("You rejected")
    ada.open(card)
    hand.send("stop", "No")
    ada.sees("You stopped")
    assert (decided(robot, card), decided(robot, other)) == (["approve", "stop"], ["reject"])


def test_review_and_choice(hand, robot):
    ada, review, choice = hand.reviewer, robot.submit(REVIEW), robot.submit(CHOICE)
    ada.open(review)
    hand.press("#accept", "y")
    ada.sees("Choose an option", "#headline")
    hand.choose_second_option()
    ada.sees("You chose")
    assert (decided(robot, review), robot.read(choice["id"])["answer"]["option"]) == (["accept"], "slowly")


def test_results(hand, lin, robot):
    ada, good, bad = hand.reviewer, run(robot, lin, plain_card()), run(robot, lin, plain_card())
    for card in (bad, good):
        ada.open(card)
        hand.send("observe", "It is there", "It happened")
        ada.sees("Your observation")
    hand.press("#accept", "y")
    hand.page.wait_for_url(bad["url"])
    hand.send("reject_result", "It is empty")
    ada.sees("You rejected the result")
    assert [robot.read(each["id"])["acceptance"] for each in (good, bad)] == ["accepted", "rejected"]


def test_an_edit_changes_nothing_but_what_was_typed(hand, robot):
    body = plain_card(order=1, text="\n a\r\nb\rc\n\u200b\x85", urgent=False, tags=[9007199254740993, "x\r"])
    ada, card = hand.reviewer, robot.submit(body | {"editable": True})
    ada.open(card)
    hand.press("#edit", "m")
    hand.edit_first_field("9007199254740993")
    ada.sees("9007199254740993", "#edit-diff")
    hand.press("#confirm", "a")
    ada.sees("Your edit")
    state = robot.read(card["id"])
    assert state["status"] == "approved"
    assert state["card"]["action"]["args"] == body["action"]["args"] | {"order": 9007199254740993}


def test_the_key_that_approves_neither_accepts_nor_chooses(ada, robot):
    for card in (robot.submit(REVIEW), robot.submit(CHOICE)):
        ada.open(card)
        ada.press("a")
        ada.send("reject", "No")
        ada.sees("You rejected")
        assert decided(robot, card) == ["reject"]


def test_an_edit_outlives_a_reload_and_a_revision_shows_a_banner(ada, robot):
    card = robot.submit(plain_card(order=1) | {"editable": True})
    page = ada.open(card)
    ada.click("#edit")
    page.get_by_label("order").fill("2")
    page.reload()
    robot.revise(card["id"], plain_card(order=3) | {"editable": True})
    ada.sees("old revision", "#card-news")
    expect(page.get_by_label("order")).to_have_value("2")
    page.reload()
    expect(page.get_by_label("order")).to_have_value("3")


def test_slash_leads_to_the_search(ada, robot):
    page = ada.open(robot.submit(plain_card()))
    ada.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
