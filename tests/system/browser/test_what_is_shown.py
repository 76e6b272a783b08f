"""Faults in which the screen tells a reviewer something other than the truth."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.cards import matrix_with, plain_card


def test_part_of_the_command_shown(ada, robot):
    page = ada.open(robot.submit(plain_card("shell", command="echo ok" + "\n" * 300 + "rm -rf /srv")))
    expect(page.locator(".arguments .string").last).to_be_in_viewport(ratio=1)
    ada.sees("300 line breaks rm -rf /srv", ".arguments")
    ada.sees("a long run of blank space", ".card-notices")


def test_disguised_text(ada, robot):
    name = "report\u202etxt\u200b.hs"
    page = ada.open(robot.submit(plain_card(name, **{name: name}) | {"intent": name, "unknowns": [name]}))
    for part in ("#headline", ".arguments", "#story", "#unknowns", "#queue"):
        ada.sees("reportU+202EtxtU+200B.hs", part)
    assert not {"\u202e", "\u200b"} & set(page.content())


def test_rounded_id(ada, robot):
    page = ada.open(robot.submit({"action": {"tool": "orders.cancel", "args": {"id": 9007199254740993}}}))
    page.get_by_text("Raw JSON").click()
    for part in (".arguments", ".raw", "#queue"):
        ada.sees("9007199254740993", part)


def test_story_differs_from_action(ada, robot):
    page = ada.open(robot.submit(plain_card("refund", amount=5000) | {"title": "Just give 5 back"}))
    amount, title = page.locator(".arguments").get_by_text("5000", exact=True), page.get_by_text("Just give 5 back")
    assert amount.bounding_box()["y"] < title.bounding_box()["y"]
    expect(title).to_have_count(1)
    ada.sees("not verified", "#story")


def test_nobody_can_approve(ada, robot):
    page = ada.open(robot.submit(plain_card("grave")))
    ada.sees("it needs 3 from reviewers, and 2 may vote", ".card-notices")
    ada.sees("Nobody can approve", "#queue")
    page.get_by_role("link", name="Matrix", exact=True).click()
    ada.sees("Rule three cannot meet its quorum", "#warnings")


def test_retry_flood(ada, lin, robot):
    body = plain_card()
    first = robot.submit(body)
    lin.decide(first["id"], "reject", reason="Never on a Friday")
    page = ada.open([robot.submit(body) for _ in range(20)][-1])
    ada.sees("lin rejected or stopped the same action within the last day: Never on a Friday", ".card-notices")
    page.get_by_role("link", name="Open that card").click()
    page.wait_for_url(first["url"])


def test_policy_drift(ada, lin, robot, shared_server):
    card = robot.submit(plain_card("drifting"))
    lin.decide(card["id"], "approve")
    page = ada.open(card)
    three = {"name": "three", "route": "approval", "count": 3, "tools": ["grave"]}
    shared_server.apply_matrix(
        matrix_with(three, {"name": "two", "route": "approval", "count": 2, "tools": "drifting"})
    )
    ada.sees("Needs approval now", "#card-news")
    page.get_by_role("link", name="Show it as it is now").click()
    ada.sees("The matrix changed.", ".card-notices")
    ada.sees("1 more needed", "#why")


def test_freshness_counts_down_by_the_servers_clock(ada, page, robot):
    item = {"id": "e", "summary": "Seen", "observed_at": datetime.now(UTC).isoformat(), "max_age": "4h"}
    page.clock.install(time=datetime(2001, 1, 1, tzinfo=UTC))
    ada.open(robot.submit(plain_card() | {"evidence": [item]}))
    ada.sees("Fresh for", ".freshness")
    page.clock.fast_forward("03:30:00")
    ada.sees("Stale in", ".freshness")
    page.clock.fast_forward("01:00:00")
    expect(page.locator(".once-stale")).to_be_visible()
