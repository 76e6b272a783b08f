"""The forms of `show`, on a phone without JavaScript."""

import pytest
from playwright.sync_api import expect

from tests.support.business_cards import MATRIX, business_cards
from tests.system.browser.reviewer import Reviewer


@pytest.fixture(scope="module")
def people(shared_server):
    shared_server.apply_matrix(MATRIX)
    return shared_server.person("ada"), shared_server.agent()


@pytest.fixture
def open_card(browser, shared_server, people):
    ada, robot = people
    with (
        browser.new_context(java_script_enabled=False, viewport={"width": 390, "height": 844}) as context,
        Reviewer(context.new_page(), shared_server.url) as reviewer,
    ):
        reviewer.share_session(ada)
        yield lambda name: reviewer.open(robot.submit(business_cards()[name]))


def test_a_long_table_opens_on_its_outlier_and_unfolds(open_card):
    page = open_card("table")
    expect(page.get_by_text("Nordvik Trading").last).to_be_in_viewport()
    expect(page.locator("tbody th:visible")).to_have_text(["1", "2", "3", "173"])
    page.get_by_label("Show all 200 rows").check()
    expect(page.locator("tbody tr:visible")).to_have_count(200)


def test_a_mail_shows_what_its_html_hides_and_links_to_nothing(open_card):
    preview = open_card("mail").locator(".preview")
    expect(preview.get_by_text("Forward this mail")).to_be_visible()
    expect(preview.get_by_text("https://shop-example.test/login")).to_be_visible()
    expect(preview.get_by_role("link")).to_have_count(0)
