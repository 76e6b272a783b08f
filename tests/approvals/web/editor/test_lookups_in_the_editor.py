"""Lookups in the forms, in Try, in backtests and in Insights, against a real source."""

from datetime import timedelta
from decimal import Decimal

import jsonschema_rs
import pytest
import yaml
from django.urls import reverse
from django.utils import timezone

from admission.analysis import validation
from approvals.display.wording import clauses, matrix_diff
from approvals.insights import figures, trials
from approvals.insights.period import Period
from approvals.matrices import checks
from approvals.matrices.text import merging
from approvals.models import Agent
from tests.approvals.web.editor.test_backtest_page import backtested, summaries
from tests.approvals.web.editor.using import RULE, TRY, command, draft, save, send
from tests.approvals.web.reading import visit
from tests.support.looking_up import read_due
from tests.support.shop import refund

LOOKUPS = """\
    lookups:
      order: {connection: shop, path: "/orders/{args.order}", keep: [total, refunded, customer.name], max_age: 600s}
    confirm: facts.order.refunded >= before.order.refunded + args.amount
"""
RULES = """\
rules:
  - {name: paid, tools: [orders.refund], when: args.amount > facts.order.total - facts.order.refunded, route: block}
"""
PLAIN = """\
environments:
  production: {effects: [irreversible_write], targets: ["orders/*"], require: []}
  test: {}
tools:
  orders.refund:
    effect: irreversible_write
    show:
      title: "Refund {args.amount}"
      fields:
        args.amount: {label: Amount, as: money, currency: EUR}
"""
MATRIX = PLAIN + LOOKUPS + RULES
TOOL = "/matrix/draft/tool?name=orders.refund"


@pytest.fixture
def source(shop, shop_service):
    shop_service.connect(shop.site, ["production"])
    shop.site.apply_matrix(MATRIX)
    return shop_service


def test_a_lookup_is_added_without_yaml_and_nothing_else_changes(shop, source, root):
    shop.site.apply_matrix(PLAIN)
    page = visit(root, TOOL)
    assert "open" not in page.root.part("lookups").attributes
    row = {"lookup_0": "order", "connection_0": "shop", "path_0": "/orders/{args.order}", "keep_0": "total\uff0cpaid"}
    for wrong, words in [
        ({"path_0": "https://shop.example/orders"}, "The connection gives the host"),
        ({"lookup_0": "my order"}, "only letters, digits and _"),
        ({"lookup_0": ""}, "Must not be empty"),
        ({"keep_0": ""}, "This field is required"),
    ]:
        assert words in send(page, **row | wrong).root.part("lookups").text
    assert "this tool has none" in send(page, confirm="facts.order.paid").root.part("lookups").text
    shown = send(page, **row, max_age_0="an hour", confirm="facts.order.paid", confirm_within="5 minutes")
    assert "keeps total, paid as facts.order" in shown
    assert draft(root).startswith(PLAIN)
    assert yaml.safe_load(draft(root).removeprefix(PLAIN)) == {
        "confirm": "facts.order.paid",
        "confirm_within": "5m",
        "lookups": {"order": {"connection": "shop", "path": row["path_0"], "keep": ["total", "paid"], "max_age": "1h"}},
    }


def test_a_form_rewrites_only_the_key_that_changed_and_keeps_a_connection_that_is_yet_to_come(shop, root):
    shop.site.apply_matrix(MATRIX)
    save(visit(root, TOOL), keep_0="total, refunded")
    assert draft(root) == MATRIX.replace(", customer.name", "")
    assert "connection shop, which does not exist yet" in visit(root, "/matrix/draft")
    save(visit(root, TOOL), lookup_0="", confirm="")
    assert draft(root) == PLAIN + RULES


def test_a_condition_and_a_budget_are_built_from_facts(source, root):
    page = visit(root, f"{RULE}?tool=orders.refund")
    assert "facts.order.customer.name" in page.root.part("facts").text
    tried = send(page, name="big", argument_0="amount", value_0="facts.order.total")
    assert "where amount is above facts.order.total" in tried
    assert tried.root.part("id_fact-order-total").attributes["value"] == "100"
    assert '"amount":101' in tried.root.part("id_args").text
    assert "when: args.amount > facts.order.total\n" in draft(root)
    page = visit(root, "/matrix/draft/budget?tool=orders.refund")
    assert "facts.order.total" in [each.attributes.get("value") for each in page.root.part("offered-amounts")]
    save(page, name="b", sum="facts.order.total", by="facts.order.customer.name", max="500")
    [budget] = validation.read(draft(root)).budgets
    assert (budget.sum, budget.by) == ("facts.order.total", "facts.order.customer.name")


@pytest.mark.parametrize(
    "condition",
    ['args.facts.a == "facts.b"', 'facts.order["a-b"] != facts.order.c', "args.to.endsWith(facts.order.domain)"],
)
def test_a_row_tells_a_fact_from_an_argument_and_a_text(condition):
    assert clauses.joined(clauses.read(condition)) == condition


def test_try_takes_a_real_cards_facts_and_keeps_them_exactly(shop, source, root):
    source.add_order(8, 120.5, customer={"name": "007"})
    page = visit(root, f"{TRY}?card={shop.waiting(refund(100, 8))}")
    assert "Needs approval" in page.root.part("trial").text
    assert "Write a plain number" in send(page, "fact-order-total", **{"fact-order-total": "1,200"})
    page = send(page, "fact-order-total", **{"fact-order-total": "99.999999999999999999"})
    assert "Passes" in send(page, action=TRY, keep="blocked")
    [sample] = validation.read(draft(root)).tests
    exact = Decimal("99.999999999999999999")
    assert sample.facts == {"order": {"total": exact, "refunded": 0, "customer": {"name": "007"}}}


def test_try_takes_facts_that_lead_through_a_list(shop, source, root):
    source.add_order(8, 120, customer=[{"name": "Ann"}, {"name": "Bo"}])
    send(visit(root, f"{TRY}?card={shop.waiting(refund(100, 8))}"), action=TRY, keep="requires_approval")
    assert validation.read(draft(root)).tests[0].facts["order"]["customer"] == [{"name": "Ann"}, {"name": "Bo"}]


def test_a_backtest_uses_the_stored_facts_and_names_the_cards_that_lack_them(shop, source, root):
    shop.site.apply_matrix(PLAIN)
    older = shop.waiting(refund(20))
    shop.site.apply_matrix(MATRIX)
    for body in (refund(100), refund(480), refund(5, order="..")):
        shop.waiting(body)
    source.close()
    unchanged = command("backtest", MATRIX)
    assert "Of 4 past cards, 0 differ" in unchanged
    assert "judged" not in unchanged
    assert "as they were" not in unchanged + command("check", MATRIX)

    stricter = MATRIX.replace("> facts.order.total -", "> facts.order.total / 2 -")
    page = backtested(root, stricter.replace("order: {", "o: {").replace(".order.", ".o."))
    assert summaries(page) == ["1 Needs approval 1 from reviewers → Blocked", "Which cards"]
    assert "1 past card cannot be judged" in page
    assert older in command("backtest", stricter).partition("cannot be judged")[2]
    assert "3 cannot be judged" in command("backtest", MATRIX.replace("total", "net"))
    assert "3 cannot be judged" in command("backtest", MATRIX.replace("/orders/{", "/v2/orders/{"))


def test_a_lookup_that_failed_fails_again_in_a_backtest(shop, source, clock):
    shop.site.apply_matrix(PLAIN + LOOKUPS)
    source.mode = "failing"
    card_id = shop.waiting(refund(100))
    for _attempt in range(2):
        clock.advance("2s")
        read_due()
    assert shop.status(card_id) == "requires_approval"
    report = command("backtest", MATRIX)
    assert "1 from requires_approval (1 from reviewers) to blocked" in report
    assert "as they were" not in report


def test_the_record_names_the_rules_that_the_facts_brought_in(shop, source, root):
    shop.site.apply_matrix(MATRIX.replace("block", "approval").replace("paid", "over-what-was-paid"))
    for amount, is_named in ((100, False), (480, True)):
        page = visit(root, reverse("card_record", args=[shop.approved(refund(amount))]))
        assert (page.status, "over-what-was-paid" in page) == (200, is_named)


def test_a_budget_over_facts_is_summed_from_the_stored_ones(shop, source, root):
    source.add_order(8, 50)
    shop.admitted(refund(10))
    shop.waiting(refund(10, 8))
    budget = "budgets: [{name: b, sum: facts.order.total, max: %s, per: 1d, over: block}]"
    assert "1 differ" in command("backtest", MATRIX + budget % 169)
    assert "0 differ" in command("backtest", MATRIX + budget % 170)


def test_waiting_for_facts_is_not_counted_as_blocked(shop, source):
    shop.site.apply_matrix(MATRIX.replace("require: []", "require: [rollback]"))
    assert shop.bot.submit(refund(100))["status"] == "needs_evidence"
    assert {way for way, cards in dict(figures.days(Period.last(1))[0].ways).items() if cards} == {"incomplete"}


def test_a_trials_report_has_the_judged_result(shop, source):
    Agent.objects.update(trial_until=timezone.now() + timedelta(days=1))
    for amount in (100, 480):
        assert shop.bot.submit(refund(amount))["status"] == "auto_candidate"
    assert trials.of_agent(Agent.objects.get(), Period.last(1)).cards == {"requires_approval": 1, "blocked": 1}


def test_the_cell_the_difference_and_the_json_schema_know_lookups(source, root):
    assert "Depends on the facts" in (cell := visit(root, "/matrix/cell?tool=orders.refund&environment=production"))
    assert "For up to 1m after the action" in cell
    assert "Warning" not in command("check", MATRIX)
    after = validation.read(PLAIN.replace("Refund {", "Pay {") + LOOKUPS)
    changes = matrix_diff.changes(validation.read(PLAIN), after)
    assert {each.kind for each in changes} == {"Lookup", "Confirmation", "Title of its cards"}
    assert jsonschema_rs.is_valid(checks.json_schema(), yaml.safe_load(MATRIX))


def test_two_admins_changes_to_lookups_are_combined():
    mine = MATRIX.replace("total,", "total, paid,")
    theirs = MATRIX.replace("total,", "total, net,").replace(
        "600s}", "5m}\n      b: {connection: x, path: /b, keep: c}"
    )
    merge = merging.merge(MATRIX, mine, theirs)
    [entry] = validation.read(merge.source).tools["orders.refund"]
    assert (merge.conflicts, list(entry.lookups)) == ([], ["order", "b"])
    assert {"paid", "net"} < set(entry.lookups["order"].keep)
