"""A card on a phone's first screen, and the acts under "More"."""

import pytest
from playwright.sync_api import expect

from tests.support.cards import plain_card
from tests.system.browser.reviewer import Reviewer

# What a phone's browser leaves of the screen.
VISIBLE = {"width": 390, "height": 664}
IS_UNCOVERED = """(part) => {
    const { left, top, right, bottom } = part.getBoundingClientRect();
    const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
    return corners.every(([x, y]) => part.contains(document.elementFromPoint(x, y)));
}"""


@pytest.mark.parametrize("scripted", [True, False])
def test_the_first_screen_has_all_that_a_decision_needs(browser, shared_server, team, robot, scripted):
    body = plain_card("grave", text="A long text. " * 300) | {"unknowns": ["Who reads it"]}
    card = robot.submit(body)
    team[1].decide(card["id"], "approve", acknowledged=True)
    with browser.new_context(java_script_enabled=scripted, viewport=VISIBLE) as context:
        ada = Reviewer(context.new_page(), shared_server.url)
        ada.share_session(team[0])
        page = ada.open(card)
        for part in ("#headline", "#who", ".acknowledge", "#approve", "#reject > summary", "#more > summary"):
            assert page.locator(part).evaluate(IS_UNCOVERED), part
        ada.sees("Needs 2 more from reviewers", "#who")
        expect(page.locator(".decide .button:visible")).to_have_count(3)
        assert page.locator(".decide").bounding_box()["height"] < VISIBLE["height"] / 3

        ada.send("request_evidence", "The diff")
        ada.sees("You asked for evidence")


def test_a_key_reaches_an_act_under_more_and_closing_it_keeps_the_draft(ada, robot):
    page = ada.open(robot.submit(plain_card()))
    ada.press("s")
    page.keyboard.type("Not now")
    page.locator("#stop").get_by_role("button", name="Cancel").click()
    expect(page.locator(".decide details[open]")).to_have_count(0)

    page.keyboard.press("Enter")
    expect(page.locator("#take_over > summary")).to_be_visible()
    page.keyboard.press("s")
    expect(page.locator("#stop-reason")).to_be_focused()
    expect(page.locator("#stop-reason")).to_have_value("Not now")
    expect(page.locator("#approve")).to_have_css("pointer-events", "none")


def test_an_error_under_more_comes_back_open(ada, robot):
    page = ada.open(robot.submit(plain_card()))
    ada.send("stop", "  ")
    ada.sees("This field is required.", "#stop")
    expect(page.locator("#stop-reason")).to_be_focused()
