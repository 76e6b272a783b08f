from playwright.sync_api import expect

from tests.system.browser.reviewer import Reviewer


def test_from_a_sentence_to_a_published_tested_rule(page, server):
    """Refunds above 500 need two people from finance, and go to on-call after an hour."""
    server.add_user("root", admin=True)
    robot = server.agent()
    with Reviewer(page, server.url) as admin:
        admin.share_session(server.person("root"))
        page.goto(f"{server.url}/matrix")
        page.get_by_role("link", name="New rule").click()
        page.get_by_label("Tools").fill("orders.refund")
        page.get_by_label("what it does").select_option(label="Writes, and cannot be undone")
        page.get_by_label("Argument").fill("amount")
        page.get_by_label("Value").fill("500")
        page.get_by_label("How many people").fill("2")
        page.get_by_label("From the group").fill("finance")
        page.get_by_label("If nobody has decided after").fill("an hour")
        page.get_by_label("Also ask the group").fill("on-call")
        page.get_by_label("Name", exact=True).fill("large-refunds")
        admin.sees("where amount is above 500 needs 2 people from finance; after 1h, on-call is asked too.", "#preview")
        page.get_by_role("button", name="Save and try it").click()
        admin.sees("large-refunds", "#matched")
        page.get_by_role("button", name="Keep as a test").click()
        page.get_by_role("link", name="Review and publish").click()
        admin.sees("Passes", "#results")
        admin.sees("finance", "#warnings")
        admin.sees("no past cards", "#backtest")
        expect(page.get_by_label("without waiting")).to_be_hidden()
        page.get_by_label("Why this change").fill("Finance asked for it.")
        page.get_by_role("button", name="Publish").click()
        admin.sees("The matrix, version 2")

        large, small = (robot.submit({"action": {"tool": "orders.refund", "args": {"amount": n}}}) for n in (900, 90))
        admin.open(large)
        admin.sees("large-refunds", "#card")
        assert "large-refunds" not in {reason.get("rule") for reason in small["reasons"]}
