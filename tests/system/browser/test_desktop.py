"""The count in the inbox's tab, and desktop notifications."""

import pytest
from playwright.sync_api import expect

from tests.support.cards import plain_card

# A headless browser shows no notification and hides no tab.
STAND_INS = """
window.shown = [];
window.asked = 0;
window.Notification = class {
  static permission = "default";
  static async requestPermission() { asked++; return (Notification.permission = "granted"); }
  constructor(title, { body }) { shown.push([title, body]); }
};
window.hide = () => {
  Object.defineProperty(document, "hidden", { value: true, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
};
"""


@pytest.mark.faults
def test_the_tab_counts_and_a_burst_gives_one_notification_after_a_click(ada, robot):
    page = ada.page
    page.add_init_script(STAND_INS)
    page.goto(ada.url)
    expect(page).to_have_title("Inbox · Secondkey")
    robot.submit(plain_card())
    expect(page).to_have_title("(1) Inbox · Secondkey")
    assert page.evaluate("asked") == 0
    page.get_by_role("button", name="Notify me").click()
    expect(page.get_by_role("button", name="Stop notifying")).to_be_visible()

    with page.expect_response("**/live/waiting") as first_look:
        page.evaluate("hide()")
    first_look.value.finished()
    for count in (3, 5):
        for _ in range(2):
            robot.submit(plain_card("pay", to="Jo Bloggs") | {"title": "Pay Jo Bloggs"})
        page.evaluate("hide()")
        expect(page).to_have_title(f"({count}) Inbox · Secondkey")
    [(title, body)] = page.evaluate("shown")
    assert title == "3 cards wait for you"
    assert "wants pay in default" in body
    assert "Bloggs" not in body
