"""What a card's page, its row and its record say of budgets, hours, schemas and trials."""

from datetime import timedelta

import pytest

from approvals.notify import dispatch
from tests.approvals.audit.test_erasure import verify_everywhere
from tests.approvals.trials.trying import start_trial
from tests.approvals.web.budgets.refunds import Refunds
from tests.approvals.web.reading import Page, open_card, visit
from tests.approvals.web.test_bulk import send, tick


def linked_cards(page):
    return [
        each.attributes["href"] for each in page.root.part("budgets") if "/cards/" in each.attributes.get("href", "")
    ]


def record(person, card):
    return visit(person, f"/cards/{card['id']}/record")


def edit(person, card, amount, step="preview", **more):
    data = {"digest": card["digest"], "argument-1": amount, "argument-2": amount, "step": step} | more
    return Page(person, person.http.post(f"/cards/{card['id']}/edit", data=data, follow_redirects=True))


def test_a_card_shows_its_sums_and_the_latest_cards_that_used_them(refunds, root):
    paid = refunds.pay(40, 40, 40, 15.1, 19.8, 0.1)
    page = open_card(root, refunds.ask(45))
    assert 'per-customer "c1" in any 1 day 155 of 200 used; this makes 200' in page["budgets"]
    assert "155 of 2,000 used; this makes 200" in page["budgets"]
    assert "And 1 more." in page["budgets"]
    assert linked_cards(page)[:5] == [f"/cards/{each['id']}" for each in paid[:0:-1]]
    assert "Over budget" not in page


def test_going_over_is_announced_and_its_approval_is_recorded_as_such(refunds, fay, root):
    refunds.pay(45, 45, 45, 45)
    page = open_card(fay, card := refunds.ask(45))
    [notice] = page.root.with_class("overrun")
    assert "Beyond budget per-customer. 180 of 200 used; this makes 225. That is why finance must" in notice.text
    assert "Going beyond budget per-customer needs 1 from finance." in page["why"]
    assert "Over budget" in page[f"item-{card['id']}"]
    assert linked_cards(page) == []
    assert page["budgets"].count("A card that was not routed to your groups 45") == 4, "Only her own budget's amounts"
    assert "4 cards. The latest were not routed to your groups." in page["budgets"]

    page.decide("approve", acknowledged="on")
    refunds.bot.preflight(card["id"])
    page = open_card(fay, card)
    assert '45 of budget per-customer "c1" Over budget' in page["budgets"]
    assert "Admitted for one run, beyond budget per-customer" in page["timeline"]
    answers = record(root, card)["answers"]
    assert "Going beyond budget per-customer needs 1 from finance." in answers
    assert "defaults" not in answers
    assert '"over_budgets"' in verify_everywhere()


def test_an_approval_from_a_page_that_showed_no_overrun_lifts_no_budget(refunds, fay, ada):
    both = refunds.site.person("bo", ["finance", "reviewers"])
    card = refunds.ask(100)
    before = open_card(both, card)
    refunds.pay(45, 45, 45)
    after = before.decide("approve", acknowledged="on")
    assert "Your approval does not count for that budget." in after
    assert "135 of 200 used; this makes 235" in after
    assert refunds.bot.read(card["id"])["status"] == "requires_approval"

    refused = open_card(fay, card).decide("approve", acknowledged="on", over_budgets=[])
    assert (refused.status, "gone beyond a budget since" in refused["refusal"]) == (409, True)
    after.decide("approve", acknowledged="on")
    assert refunds.bot.read(card["id"])["status"] == "approved"


def test_whoever_approves_is_told_if_the_sum_grew_while_the_page_was_open(refunds, fay):
    refunds.pay(45, 45, 45, 45)
    first, second = refunds.ask(45), refunds.ask(46)
    stale = open_card(fay, second)
    assert "used further" not in open_card(fay, first).decide("approve", acknowledged="on")
    refunds.bot.preflight(first["id"])
    after = stale.decide("approve", acknowledged="on")
    assert "per-customer was used further while you read. What you approved makes 271." in after
    assert refunds.bot.read(second["id"])["status"] == "approved"


def test_an_overrun_that_has_passed_or_whose_budget_is_gone_is_still_explained(refunds, fay, clock):
    refunds.pay(45, 45, 45, 45)
    card = refunds.ask(45)
    clock.advance("25h")
    fay = refunds.site.person("fay")
    assert "0 of 200 used; this makes 45" in (page := open_card(fay, card))
    assert "It did not fit when it was routed" in page
    refunds.matrix["rules"][0]["within"] = ["renamed", "all-refunds"]
    refunds.publish(name="renamed")
    assert "Beyond budget per-customer. It did not fit when it was routed" in open_card(fay, card)


def test_a_blocking_budget_says_when_there_is_room_in_the_reader_s_zone(refunds, root):
    refunds.matrix["budgets"][1]["max"] = 50
    refunds.publish()
    refunds.pay(45)
    root.http.cookies.set("secondkey_zone", "Asia/Tokyo", domain="localhost.local")
    assert "There will be room at 10 Jan 2030, 01:00:0" in open_card(root, refunds.ask(45))["standing"]


def test_a_pot_that_cannot_be_read_is_named_as_the_cause(refunds, fay):
    page = open_card(fay, refunds.ask(45, customer=["c1"]))
    assert "counts as over: args.customer is a list, not a number or text" in page["budgets"]


def test_only_a_person_gives_an_amount_back(refunds, root):
    [card] = refunds.pay(45, result="failed")
    page = open_card(root, card)
    assert "It still counts." in page["budgets"]
    page = page.decide("observe", effect="not_happened", summary="Not in the ledger")
    assert '45 of budget per-customer "c1" Given back' in page["budgets"]
    assert "0 of 200 used; this makes 5" in open_card(root, refunds.ask(5))


def test_an_edit_shows_its_own_sums_and_lifts_only_what_it_showed(refunds):
    both = refunds.site.person("bo", ["finance", "reviewers"])
    card = refunds.ask(100, editable=True)
    assert "Within budget per-customer. 0 of 200 used; this makes 180" in edit(both, card, "180")["route"]
    refunds.pay(45)
    late = edit(both, card, "180", "confirm", acknowledged="on")
    assert (late.status, "gone beyond a budget since you reviewed it" in late) == (400, True)
    assert "Beyond budget per-customer. 45 of 200 used; this makes 225" in late["route"]
    edit(both, card, "180", "confirm", acknowledged="on", over_budgets=late.root.hidden_fields["over_budgets"])
    assert refunds.bot.read(card["id"])["status"] == "approved"


def test_faults_against_a_schema_are_named_by_their_arguments(refunds, root):
    page = open_card(
        root, refunds.bot.submit({"action": {"tool": "orders.refund", "args": {"amount": "9", "order": 1}}})
    )
    assert "customer is required." in page["standing"]
    assert "amount must be a number." in page["standing"]
    assert page.root.part("budgets") is None

    refused = edit(root, refunds.ask(100, editable=True), "-3")
    [field] = refused.root.with_class("argument")
    assert (refused.status, "amount must be greater than 0." in field.text) == (400, True)
    assert refused.root.part("argument-2").attributes["value"] == "-3"


def test_a_bulk_approval_shows_the_sums_and_leaves_out_an_overrun(refunds, ada):
    refunds.matrix["budgets"].append({"name": "queries", "tools": ["db.execute"], "max": 1, "per": "1h"})
    refunds.publish()
    first, second = refunds.sql(), refunds.sql()
    assert "Within budget queries. 0 of 1 used; this makes 1" in send(ada, "approve", tick(first))
    ada.decide(first["id"], "approve")
    refunds.bot.preflight(first["id"])
    assert "It goes beyond a budget." in send(ada, "approve", tick(second))


def test_the_forecast_and_the_timeline_follow_the_hours(refunds, root, clock):
    card, large = refunds.sql(), refunds.ask(900)
    assert "Rule no-night-sql begins to block it." in open_card(root, card)["forecast"]
    refunds.matrix["budgets"][0] |= {"escalate": [{"after": "1m", "to": "leads"}]}
    refunds.publish()
    clock.advance("61m")
    page = open_card(root, card)
    assert "blocks this until 9 Jan 2030, 08:00:00 UTC" in page["standing"]
    assert "The hours in which it is blocked end" in page["forecast"]
    assert "Not at this hour" in page[f"item-{card['id']}"]
    timeline = open_card(root, large)["timeline"]
    assert "Escalated to on-call outside the hours of office" in timeline
    assert "Escalated to leads, for budget per-customer" in timeline


def test_the_forecast_names_the_end_of_automatic_hours(clock, site):
    refunds = Refunds(site, {"name": "by-day", "tools": ["db.execute"], "during": "office", "route": "auto"})
    del refunds.matrix["rules"][1]
    refunds.publish()
    assert "may run unasked end, and it goes to a person" in open_card(site.person("ada"), refunds.sql())["forecast"]


@pytest.mark.parametrize(
    ("amount", "would_have", "why"),
    [
        (12, "Would have needed no person", "Rule small-refunds needs no person"),
        (900, "Would have asked a person", "Rule large-refunds needs 2 from reviewers"),
        (-1, "Would have been blocked", "amount must be greater than 0"),
    ],
)
def test_a_card_on_trial_is_never_called_approved(refunds, root, amount, would_have, why):
    start_trial(timedelta(hours=2))
    waiting = open_card(root, card := refunds.ask(amount))
    assert "The agent's trial ends" in waiting["forecast"]
    refunds.bot.preflight(card["id"])
    dispatch.dispatch_backlog()
    admitted, printed = open_card(root, card), record(root, card)
    for text in (waiting["trial"], admitted["trial"], printed["answers"]):
        assert would_have in text
        assert why in text
    listed = visit(root, "/history?status=on_trial")["found"], admitted[f"item-{card['id']}"]
    assert all(f"Ran on trial {would_have}" in " ".join(each.replace("trial", "trial ").split()) for each in listed)
    assert visit(root, "/history?status=auto_candidate").root.part("found") is None
    assert "Nobody was asked" in visit(root, "/admin/activity?q=nobody+asked")["main"]
    for text in (waiting["card"], admitted["card"], printed["answers"], printed["entries"], *listed):
        lies = ("Approved", "Automatic", "automatic", "Allowed without", "by a rule", "Inside the")
        assert [each for each in lies if each in text] == []
