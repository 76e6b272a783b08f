"""What a person typed is theirs alone, comes back whole, and is in view when it is sent."""

import pytest
from playwright.sync_api import expect

from tests.support.callers import PASSWORD
from tests.support.cards import matrix_with, plain_card


def sign_in(page, name, card):
    page.goto(card["url"])
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(card["url"])


def type_note(page, text):
    page.locator("#more > summary").click()
    page.locator("#with-note > summary").click()
    page.keyboard.type(text)


def said(robot, card):
    return [(each["by"], each["decision"], each["reason"]) for each in robot.read(card["id"])["decisions"]]


def test_a_note_does_not_pass_to_the_next_person(ada, lin, robot):
    page = ada.open(card := robot.submit(plain_card()))
    type_note(page, "I checked it")
    page.context.clear_cookies()

    ada.share_session(lin)
    ada.open(card)
    ada.press("a")

    ada.sees("You approved")
    assert said(robot, card) == [("lin", "approve", "")]


def test_signing_out_ends_the_drafts_of_every_tab(ada, page, robot):
    page.context.clear_cookies()
    sign_in(page, "ada", robot.submit(plain_card()))
    type_note(page, "I checked it")

    other = page.context.new_page()
    other.goto(ada.url)
    other.locator(".account > summary").click()
    other.get_by_role("button", name="Sign out").click()

    expect(page.locator("#approve-reason")).to_have_value("")
    other.wait_for_url("**/login/**")
    assert "checked" not in page.evaluate("JSON.stringify(sessionStorage)")
    other.close()


def test_a_restored_draft_is_whole_and_its_note_is_in_view(ada, robot):
    page = ada.open(card := robot.submit(plain_card()))
    page.locator("#reject summary").click()
    page.keyboard.type("Not on a Friday")
    page.get_by_label("The timing").check()
    page.keyboard.press("Escape")
    type_note(page, "Checked with Lin")

    page.reload()

    ada.sees("Checked with Lin", "#lead-note")
    ada.press("r")
    expect(page.get_by_label("The timing")).to_be_checked()
    page.keyboard.press("Control+Enter")
    ada.sees("You rejected")
    assert "rejected the timing: Not on a Friday" in robot.read(card["id"])["message"]


def test_a_note_on_a_takeover_leaves_its_finish_alone(ada, team, robot):
    team[0].decide((card := robot.submit(plain_card()))["id"], "take_over", reason="Mine")
    page = ada.open(card)
    page.locator("#finish_takeover summary").click()
    page.keyboard.type("Half of it")
    page.get_by_label("Abandoned").check()
    page.keyboard.press("Escape")

    ada.send("note", "Called them")

    ada.sees("Called them", "#notes")
    expect(page.locator("#note-reason")).to_have_value("")
    ada.press("d")
    page.keyboard.press("Control+Enter")
    ada.sees("You finished")
    assert said(robot, card)[-1] == ("ada", "finish_takeover", "Half of it")


@pytest.mark.parametrize("form", ["note", "again", "edit", "together"])
def test_ctrl_enter_sends_every_form_with_its_own_button(shared_server, ada, robot, form):
    matrix = matrix_with({"name": "all", "route": "approval", "standing_for": "1h"})
    shared_server.apply_matrix(matrix.replace("    effect: rev", "    editable: [order]\n    effect: rev"))
    page = ada.open(card := robot.submit(plain_card(order=1) | {"editable": True}))
    ada.wait_for_keys()
    if form == "note":
        type_note(page, "Fine")
    elif form == "again":
        ada.click("#again > summary")
        page.locator("[name=uses]").fill("3")
    elif form == "edit":
        ada.click("#edit")
        page.get_by_label("order").fill("2")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#confirm")).to_be_enabled()
        page.locator("#approve-reason").fill("Fine")
    else:
        page.keyboard.type("xr")
        page.locator("#bulk textarea").first.fill("No")

    page.keyboard.press("Control+Enter")

    expect(page.locator(".toast.good")).to_be_visible()
    state = robot.read(card["id"])
    assert state["status"] == ("rejected" if form == "together" else "approved")
    assert (bool(state["standing"]), state["edited"]) == (form == "again", form == "edit")


def test_a_card_left_out_of_a_selection_is_listed_last_and_does_not_stay_ticked(ada, robot):
    doubtful, plain = robot.submit(plain_card() | {"unknowns": ["Why"]}), robot.submit(plain_card())
    page = ada.open(plain)
    ada.press("*")
    ada.press("a")
    assert page.locator("#confirm").bounding_box()["y"] < page.locator("#skipped").bounding_box()["y"]

    page.locator("#confirm").click()

    ada.sees("You approved 1 card.")
    expect(page.locator(f"#pick-{doubtful['id']}")).not_to_be_checked()


def test_the_button_that_rejects_is_in_view_on_a_small_phone(ada, page, robot):
    page.set_viewport_size({"width": 360, "height": 640})
    ada.open(robot.submit(plain_card() | {"unknowns": ["Why"]}))

    page.locator("#reject summary").click()

    expect(page.locator("#reject button.primary")).to_be_in_viewport(ratio=1)
    expect(page.locator("#reject h2")).to_be_in_viewport(ratio=1)
