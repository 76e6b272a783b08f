"""What the card's page and its record say of lookups and of `confirm`."""

import pytest
import yaml

from tests.approvals.web.reading import Page, open_card, visit
from tests.approvals.web.refunding import read_again, refund_matrix
from tests.support.looking_up import LOOKUP, NOT_MORE_THAN_PAID, refund


@pytest.fixture(autouse=True)
def robot(site, orders):
    site.apply_matrix(refund_matrix(NOT_MORE_THAN_PAID))
    return orders.agent


@pytest.fixture
def root(site):
    return site.person("root", admin=True)


def green(page, part):
    return [each.text for each in page.root.part(part).with_class("good")]


def admitted(robot, ada, amount=50):
    card = robot.submit(refund(amount))
    ada.decide(card["id"], "approve", acknowledged=True)
    robot.preflight(card["id"])
    return card


def test_facts_come_before_the_agents_evidence_and_only_they_are_green(root, robot, clock):
    claim = {"id": "e", "summary": "Charged twice", "observed_at": clock.stamp(), "max_age": "1h"}
    card = robot.submit(refund(50, evidence=[claim]))
    clock.advance("2m")
    page = open_card(root, card)
    for words in ("shop /orders/7", "read 2 min ago", "Paid", "120.00 EUR", "Ann Example"):
        assert words in page["facts"]
    assert page.root.text.index("Looked up by Secondkey") < page.root.text.index("Charged twice")
    assert (len(green(page, "facts")), green(page, "evidence")) == (1, [])
    assert "Secondkey looked up order" in page["timeline"]
    assert "looks the facts up again" in page["forecast"]
    root.decide(card["id"], "approve", acknowledged=True)
    assert green(visit(root, f"/cards/{card['id']}/record"), "entries") == []


def test_a_source_that_fails_is_first_waited_for_and_then_named_with_its_cause(site, root, robot, shop_service, clock):
    site.apply_matrix(refund_matrix())
    shop_service.mode = "not_json"
    card = robot.submit(refund(50))
    page = open_card(root, card)
    assert "Looking up" in page["standing"]
    assert "Nobody is asked until it has answered" in page["facts"]
    for _ in range(2):
        read_again(clock, "5s")
    page = open_card(root, card)
    assert "Failed The answer is not valid JSON. Secondkey keeps trying." in page["facts"]
    assert "Facts are missing. The lookup order failed. The answer is not valid JSON." in page
    assert green(page, "facts") == []


def test_a_value_that_cannot_fill_the_address_is_explained(root, robot):
    page = open_card(root, robot.submit(refund(50, order="..")))
    assert "cannot be made, since an argument would lead out of its path" in page["standing"]


def test_a_masked_value_does_not_show_in_the_path(site, root, robot):
    lookup = LOOKUP | {"path": "/orders/7?token={args.password}"}
    site.apply_matrix(refund_matrix(lookups={"order": lookup}))
    body = refund(50)
    body["action"]["args"]["password"] = "hunter2-hunter2"
    assert "/orders/7?token={args.password}" in open_card(root, robot.submit(body))["facts"]


def test_facts_that_cannot_be_refreshed_stay_but_are_not_green(ada, robot, shop_service, clock):
    card = robot.submit(refund(50))
    shop_service.mode = "failing"
    read_again(clock, "11m")
    page = open_card(ada, card)
    assert "Could not be refreshed" in page["facts"]
    assert "Ann Example" in page["facts"]
    assert green(page, "facts") == []


def test_each_person_is_shown_what_changed_since_they_last_looked(site, ada, lin, root, robot, shop_service, clock):
    site.apply_matrix(refund_matrix({"name": "two", "route": "approval", "count": 2}))
    card = robot.submit(refund(50))
    ada.decide(card["id"], "approve", acknowledged=True)
    shop_service.refund(7, 10)
    read_again(clock, "11m")
    left_open = open_card(lin, card)
    shop_service.refund(7, 20)
    read_again(clock, "11m")

    assert "This page shows old facts" in left_open.live_update()
    refused = left_open.decide("approve", acknowledged="on")
    assert "The facts have changed" in refused["refusal"]
    for page, heading, before in [
        (open_card(ada, card), "Changed since you approved", "0.00 EUR"),
        (open_card(lin, card), "Changed since you last saw this card", "10.00 EUR"),
        (open_card(root, card), "Changed since the lookup before", "10.00 EUR"),
    ]:
        [change] = page.root.with_class("fact-changes")
        assert heading in change.text
        assert [each.text for each in change if each.tag in ("del", "ins")] == [before, "30.00 EUR"]
        assert "The matrix changed" not in page
    assert "Your earlier approval is void" in open_card(ada, card)["facts-changed"]


def test_a_card_that_another_holds_back_says_that_its_facts_may_change(ada, robot):
    second = robot.submit(refund(60))
    admitted(robot, ada)
    page = open_card(ada, second)
    assert "is changing what this card looks up" in page["standing"]
    assert "May be out of date" in page["facts"]


def test_a_confirmation_is_the_servers_and_the_record_has_the_facts_of_each_step(root, robot, shop_service):
    card = admitted(robot, root)
    shop_service.refund(7, 50)
    robot.report(card["id"], "unknown")
    page = open_card(root, card)
    assert "Observed Confirmed by Secondkey" in page["stages"]
    assert "50.00 EUR" in page["confirmation"]
    assert "Observed by the agent" not in page
    assert "Secondkey confirmed at the source" in page["timeline"]

    record = visit(root, f"/cards/{card['id']}/record")
    assert "as they were written" in record["verdict"]
    assert record["entries"].count("Facts that it rested on") == 2
    assert "Ann Example" in record["answers"]

    erased = root.http.post(f"/cards/{card['id']}/erase", data={"reason": "Asked", "understood": "on"})
    assert erased.status_code == 302
    assert "Erased" in open_card(root, card)["facts"]
    for page in (open_card(root, card), visit(root, f"/cards/{card['id']}/record")):
        assert "Ann Example" not in page
        assert "/orders/7" not in page


def test_a_success_that_the_source_does_not_show_is_contradicted(ada, robot, clock):
    card = admitted(robot, ada)
    robot.report(card["id"])
    page = open_card(ada, card)
    assert "Being confirmed" in page["stages"]
    assert green(page, "aftermath") == []
    read_again(clock, "61s")
    page = open_card(ada, card)
    assert "Secondkey did not find the change at the source" in page["standing"]
    assert "Observed Contradicted by Secondkey" in page["stages"]
    assert "Not seen" in page["confirmation"]


def test_an_edit_of_the_address_is_looked_up_first(ada, robot, shop_service, clock):
    shop_service.add_order(8, 70)
    card = robot.submit(refund(50, editable=True))
    path = f"/cards/{card['id']}/edit"
    form = visit(ada, path).root.part("card")
    names = (each.attributes.get("name", "") for each in form)
    order, amount = (name for name in names if name.startswith("argument-"))
    typed = form.hidden_fields | {order: "8", amount: "50"}
    preview = Page(ada, ada.http.post(path, data=typed | {"step": "preview"}))
    assert "must be looked up first" in preview["route"]
    assert "Send the edit to be looked up" in preview["confirm"]
    ada.http.post(path, data=typed | {"step": "confirm", "acknowledged": "on"})
    read_again(clock, "1s")
    assert "/orders/8" in open_card(ada, card)["facts"]
    assert robot.read(card["id"])["status"] == "requires_approval"


def test_a_card_that_waits_for_nobody_does_not_say_who_may_decide(site, robot):
    outsider = site.person("kim", groups=(), admin=True)
    assert "Only members" in open_card(outsider, robot.submit(refund(50)))
    assert "Only members" not in open_card(outsider, robot.submit(refund(480)))


def test_a_budget_says_what_approved_cards_have_yet_to_use(site, ada, robot, shop_service):
    shop_service.add_order(8)
    budget = {"name": "refunds", "tools": ["orders.refund"], "sum": "args.amount", "by": "args.order", "max": 100}
    site.apply_matrix(refund_matrix() + yaml.safe_dump({"budgets": [budget | {"per": "1d"}]}))
    card = robot.submit(refund(10))
    assert "not yet run" not in open_card(ada, card)["budgets"]
    for body in (refund(30), refund(40.5), refund(7, order=8)):
        ada.decide(robot.submit(body)["id"], "approve", acknowledged=True)
    assert "not yet run would use 70.5 more" in open_card(ada, card)["budgets"]
