"""A page that is already open stops showing what has been erased."""

import pytest
from playwright.sync_api import expect

from tests.support.cards import plain_card


@pytest.mark.parametrize("path", ["/cards/{id}#evidence", "/cards/{id}/edit", "/", "/history", "together"])
def test_erased_content_leaves_an_open_page(shared_server, ada, page, robot, path):
    card = robot.submit(plain_card(customer="Lovelace"))
    if path == "together":
        ada.open(card)
        ada.press("x")
        ada.press("a")
        expect(page.locator("#chosen")).to_be_visible()
    else:
        page.goto(ada.url + path.format(id=card["id"]))
    ada.sees("Lovelace")

    shared_server.command("erase", card["id"], "--reason", "Asked for")

    expect(page.locator("body")).not_to_contain_text("Lovelace")
    ada.sees("No card waits" if path == "/" else "erased")
