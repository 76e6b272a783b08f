"""Two reviewers on one card."""

from playwright.sync_api import expect

from tests.support.cards import plain_card
from tests.system.browser.reviewer import Reviewer


def test_two_reviewers_see_each_other_and_nothing_moves(ada, lin, robot, browser, shared_server):
    card = robot.submit(plain_card())
    page = ada.open(card)
    page.locator("#add-comment > summary").click()
    page.keyboard.type("Half a thought")
    places = [page.locator(each).bounding_box() for each in ("#headline", "#approve", "#comment-text")]
    with (
        browser.new_context(viewport={"width": 390, "height": 664}) as context,
        Reviewer(context.new_page(), shared_server.url) as other,
    ):
        other.share_session(lin)
        phone = other.open(card)
        other.sees("ada has this open", "#team-news")
        phone.locator("#claim").click()
        other.sees("Claimed by you", "#team-news")
        for part in ("#headline", "#who", "#approve", "#reject > summary", "#claimed", "#present"):
            expect(phone.locator(part)).to_be_in_viewport(ratio=1)

        phone.locator("#add-comment > summary").click()
        phone.keyboard.type("Mine, @A")
        phone.get_by_role("button", name="@ada").click()
        phone.keyboard.press("Control+Enter")
        other.sees("Mine, @ada", "#comments")
        expect(phone.locator("#comment-text")).to_have_value("")

        ada.sees("Mine, @ada", "#comments")
        ada.sees("lin has this open", "#team-news")
        ada.sees("Claimed by lin", "#team-news")
        ada.sees("Claimed by lin", "#queue")
        expect(page.locator("#comment-text")).to_be_focused()
        expect(page.locator("#comment-text")).to_have_value("Half a thought")
        assert [page.locator(each).bounding_box() for each in ("#headline", "#approve", "#comment-text")] == places
        phone.goto(shared_server.url)
        expect(page.locator("#present")).to_have_count(0)
