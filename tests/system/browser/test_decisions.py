from playwright.sync_api import expect

from tests.support.cards import plain_card
from tests.system.browser.reviewer import Reviewer


def test_approving_by_key_needs_the_acknowledgement_and_opens_the_next_card(ada, robot):
    card, following = robot.submit(plain_card() | {"unknowns": ["Who reads it"]}), robot.submit(plain_card("next"))
    page = ada.open(card)
    ada.press("a")
    expect(page.locator("#acknowledged")).to_be_focused()
    page.keyboard.press("Space")
    page.keyboard.press("Enter")
    ada.click("#with-note > summary")
    page.keyboard.type("Read it")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    page.wait_for_url(following["url"])
    assert [(each["decision"], each["reason"]) for each in robot.read(card["id"])["decisions"]] == [
        ("approve", "Read it")
    ]


def test_rejecting_by_key(ada, robot):
    card = robot.submit(plain_card())
    page = ada.open(card)
    ada.press("r")
    page.keyboard.type("a rather late attempt")
    page.keyboard.press("Control+Enter")
    ada.sees("You rejected")
    assert "ada rejected the action: a rather late attempt" in robot.read(card["id"])["message"]


def test_requesting_evidence_and_stopping(ada, robot):
    card = robot.submit(plain_card())
    page = ada.open(card)
    ada.send("request_evidence", "The diff")
    assert robot.wait(card["id"])["evidence_requests"][0]["text"] == "The diff"
    ada.sees("You asked for evidence")
    page.get_by_role("link", name="Waiting").click()
    page.locator(".item").click()
    ada.send("stop", "Not today")
    ada.sees("You stopped")
    assert robot.read(card["id"])["status"] == "stopped"


def test_taking_over_and_finishing(ada, robot):
    card = robot.submit(plain_card())
    ada.open(card)
    ada.send("take_over", "I will do it")
    ada.sees("ada took it over: I will do it", "#card")
    ada.send("finish_takeover", "Wrote the note", "Done by hand")
    ada.sees("You finished the takeover")
    state = robot.read(card["id"])
    assert (state["status"], state["takeover"]["result"]) == ("taken_over", "done")


def test_an_observation_settles_an_unknown_effect(ada, lin, robot):
    card = robot.submit(plain_card())
    lin.decide(card["id"], "approve")
    robot.preflight(card["id"])
    robot.report(card["id"], "unknown")
    ada.open(card)
    ada.send("observe", "The note is there", "It happened")
    ada.sees("Observed by ada")
    assert robot.read(card["id"])["unsettled"] is False


def test_a_form_error_comes_back_open_with_its_text(ada, robot):
    page = ada.open(robot.submit(plain_card()))
    page.locator("#reject summary").click()
    page.get_by_label("What to try instead").fill("Ask first")
    page.locator("#reject-reason").fill("  ")
    page.locator("#reject button.primary").click()
    ada.sees("This field is required.", "#reject")
    expect(page.locator("#reject-reason")).to_be_focused()
    expect(page.get_by_label("What to try instead")).to_have_value("Ask first")


def test_deciding_on_a_phone_without_javascript(browser, shared_server, team, robot):
    first, second = robot.submit(plain_card(text="x" * 3000)), robot.submit(plain_card())
    with browser.new_context(java_script_enabled=False, viewport={"width": 390, "height": 844}) as context:
        ada = Reviewer(page := context.new_page(), shared_server.url)
        ada.share_session(team[0])
        page.goto(shared_server.url)
        page.locator(".item").first.click()
        bar = page.locator(".decide").bounding_box()
        assert (bar["width"], round(bar["y"] + bar["height"])) == (390, 844)
        page.locator("#approve").click()
        ada.sees("You approved")
        ada.send("reject", "Too wide", "Its scope")
        ada.sees("You rejected")
    assert robot.read(first["id"])["status"] == "approved"
    assert "rejected the scope" in robot.read(second["id"])["message"]


def test_keys_move_and_can_be_turned_off(ada, robot):
    first, second = robot.submit(plain_card("first")), robot.submit(plain_card("second"))
    page = ada.open(first)
    ada.press("j")
    ada.sees("second", "#headline")
    ada.press("k")
    ada.sees("first", "#headline")
    ada.press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    ada.open(second)
    ada.press("a")
    ada.send("reject", "No")
    ada.sees("You rejected")
    assert robot.read(second["id"])["status"] == "rejected"
