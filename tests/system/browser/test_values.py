"""What only a browser can tell about how values are drawn."""

from playwright.sync_api import expect

from tests.support.cards import plain_card
from tests.support.specimens import specimens
from tests.system.browser.reviewer import Reviewer


def test_a_secret_is_revealed_by_mouse_or_keyboard_without_javascript(browser, shared_server, team, robot):
    with browser.new_context(java_script_enabled=False) as context:
        ada = Reviewer(context.new_page(), shared_server.url)
        ada.share_session(team[0])
        page = ada.open(robot.submit(plain_card(password="hunter2", token="hunter3")))
        first, second = page.locator(".arguments .revealed").all()
        assert "hunter" not in page.locator("body").inner_text()
        page.locator(".arguments .mask").first.click()
        expect(first).to_be_visible()
        expect(second).to_be_hidden()
        page.locator(".reveal-all input").press("Space")
        expect(second).to_be_visible()


def test_a_long_script_leaves_scope_freshness_and_unknowns_on_the_first_screen(ada, page, robot):
    card = specimens()["script"]
    del card["execution"]
    page.set_viewport_size({"width": 1440, "height": 900})
    ada.open(robot.submit(card))
    for words in ("hosts/jobs", "Fresh for", "in the middle of an export"):
        expect(page.locator("#card").get_by_text(words).first).to_be_in_viewport(ratio=1)
