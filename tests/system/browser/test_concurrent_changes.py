"""Faults in which something changes while a reviewer is at work."""

import pytest
from playwright.sync_api import expect

from tests.support.callers import PASSWORD
from tests.support.cards import plain_card


def test_outcome_flips(ada, lin, robot):
    card = robot.submit(plain_card())
    ada.open(card)
    lin.decide(card["id"], "approve")
    ada.sees("Approved now. lin approved.", "#card-news")
    ada.send("reject", "Too risky")
    ada.sees("This card was already approved by lin.", "#refusal")
    ada.sees("You wrote: Too risky", "#refusal")
    assert robot.read(card["id"])["status"] == "approved"


def test_stale_revision(ada, robot):
    card = robot.submit(plain_card(amount="five") | {"unknowns": ["Who reads it"]})
    page = ada.open(card)
    page.locator("#acknowledged").check()
    robot.revise(card["id"], plain_card(amount="a million") | {"unknowns": ["Who pays"]})
    ada.sees("old revision", "#card-news")
    ada.sees("five", ".arguments")
    page.locator("#approve").click()
    ada.sees("The agent has revised this card", "#refusal")
    ada.sees("a million", ".arguments")
    expect(page.locator("#acknowledged")).not_to_be_checked()
    assert robot.read(card["id"])["decisions"] == []
    robot.withdraw(card["id"])
    ada.sees("Withdrawn now", "#card-news")


def test_ghost_card(ada, page, robot):
    page.goto(ada.url)
    card = robot.submit(plain_card())
    ada.sees("1 card waits for you")
    robot.withdraw(card["id"])
    ada.sees("Nothing waits for you")
    expect(page.locator(".item")).to_have_count(0)


def test_typing_approves(ada, robot):
    cards = [robot.submit(plain_card())]
    page = ada.open(cards[0])
    ada.press("e")
    page.keyboard.type("a ")
    cards.append(robot.submit(plain_card()))
    expect(page.locator(".item")).to_have_count(2)
    page.keyboard.type("data\na\n")
    expect(page.locator("#request_evidence-items")).to_have_value("a data\na\n")
    assert [robot.read(each["id"])["decisions"] for each in cards] == [[], []]


def test_a_card_that_has_just_appeared_takes_no_key(ada, page, robot):
    card = robot.submit(plain_card())
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    ada.open(card)
    page.keyboard.type("ar\n")
    expect(page.locator("#approve")).to_be_disabled()
    expect(page.locator("#reject form")).to_be_hidden()
    page.clock.resume()
    ada.send("reject", "No")
    ada.sees("You rejected")
    assert robot.read(card["id"])["status"] == "rejected"


def test_refresh_eats_a_draft(ada, lin, robot):
    card = robot.submit(plain_card("grave"))
    page = ada.open(card)
    ada.press("r")
    buttons = [page.locator("#approve"), page.locator("#reject button.primary")]
    places = [each.bounding_box() for each in buttons]
    for count in (2, 3, 4):
        page.keyboard.type(f"{count} ")
        robot.submit(plain_card())
        expect(page.locator(".item")).to_have_count(count)
    lin.decide(card["id"], "approve")
    ada.sees("lin approved", "#card-news")
    page.keyboard.type("end")
    expect(page.locator("#reject-reason")).to_have_value("2 3 4 end")
    assert [each.bounding_box() for each in buttons] == places
    page.reload()
    expect(page.locator("#reject-reason")).to_have_value("2 3 4 end")


def test_a_live_update_leaves_focus_in_the_queue(ada, page, robot):
    robot.submit(plain_card())
    page.goto(ada.url)
    page.locator(".item").focus()
    robot.submit(plain_card())
    expect(page.locator(".item")).to_have_count(2)
    expect(page.locator(".item").first).to_be_focused()


def test_sign_in_page_inside_a_fragment(ada, robot):
    card = robot.submit(plain_card())
    page = ada.open(card)
    page.locator("#reject summary").click()
    page.keyboard.type("Half a thought")
    page.keyboard.press("Escape")
    page.context.clear_cookies()
    page.locator("#approve").click()
    page.wait_for_url("**/accounts/login/**")
    expect(page.locator("#queue")).to_have_count(0)
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(card["url"])
    expect(page.locator("#reject-reason")).to_have_value("Half a thought")
    assert robot.read(card["id"])["decisions"] == []


def test_a_lost_connection_is_announced_and_so_is_a_lost_decision(ada, robot):
    card = robot.submit(plain_card())
    page = ada.open(card)
    page.route("**/*", lambda route: route.abort())
    page.locator("#approve").click()
    ada.sees("The server did not confirm your decision.")
    ada.sees("Live updates are lost")
    page.unroute("**/*")
    expect(page.locator("#live-lost")).to_be_hidden()
    assert robot.read(card["id"])["decisions"] == []


@pytest.mark.parametrize("width", [390, 861])
def test_the_longest_toast_leaves_the_stop_switch_within_reach(ada, robot, width):
    ada.page.set_viewport_size({"width": width, "height": 844})
    page = ada.open(robot.submit(plain_card("notes." + "write_" * 30)))
    page.locator("#approve").click()
    page.locator(".toast.passing").evaluate("(toast) => toast.classList.remove('passing')")
    page.locator("#stop-switch > summary").click(position={"x": 6, "y": 6})
    page.locator("#stop-switch input[name=reason]").click()
