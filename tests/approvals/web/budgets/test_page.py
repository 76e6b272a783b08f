"""The page of budgets, the banner that leads to it, and what becomes of a pot when cards or keys are lost."""

from decimal import Decimal

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.cards import spending
from approvals.core import policy
from tests.approvals.audit.test_erasure import erase, verify_everywhere
from tests.approvals.audit.test_keyed_hashes import change_the_secret_key, tables_with
from tests.approvals.trials.trying import end_trial, start_trial
from tests.approvals.web.reading import open_card, visit


def pots(page, budget=0):
    return [each.text.removesuffix(" Its cards") for each in page.root.with_class("pots")[budget] if each.tag == "li"]


def link(page, words):
    return next(each.attributes["href"] for each in page.root if each.tag == "a" and each.text == words)


def test_the_fullest_pots_have_exact_sums_and_lead_to_their_cards(refunds, root, clock):
    refunds.pay(49, customer="yesterday")
    clock.advance("25h")
    root = refunds.site.person("root")
    refunds.pay(0.1, 0.2, customer=7)
    refunds.pay(30, customer="Ann")
    [latest] = refunds.pay(1, customer="ann\u200b")
    [undone] = refunds.pay(48, customer="undone", result="failed")
    root.post(f"cards/{undone['id']}/observations", {"effect": "not_happened", "summary": "Looked"})
    start_trial()
    refunds.pay(49, customer="on trial")
    end_trial()
    page = visit(root, "/budgets")
    assert pots(page) == ['"annU+200B" 31 of 200 used', '"7" 0.3 of 200 used']
    assert pots(page, 1) == ["All cards that it counts 31.3 of 2,000 used"]
    cards = visit(root, link(page, "Its cards"))
    assert [each.text for each in cards.root.part("uses").with_class("amount")] == ["1", "30"]
    assert link(cards, "orders.refund") == f"/cards/{latest['id']}"


def test_long_lists_have_further_pages(refunds, root, monkeypatch):
    monkeypatch.setattr("approvals.web.budgets.views._POTS_AMONG_OTHERS", 1)
    monkeypatch.setattr("approvals.web.budgets.views._CARDS_ON_A_PAGE", 2)
    refunds.pay(1, 2, 3)
    refunds.pay(4, customer="c2")
    page = visit(root, "/budgets")
    assert pots(page) == ['"c1" 6 of 200 used']
    assert len(pots(visit(root, "/budgets" + link(page, "More pots")))) == 2
    older = visit(root, "/budgets/pot" + link(visit(root, link(page, "Its cards")), "Older"))
    assert [each.text for each in older.root.part("uses").with_class("amount")] == ["1"]
    assert "Older" not in older


def test_a_label_is_masked_and_outlives_a_change_of_by(refunds, root):
    refunds.pay(2, customer="ghp_" + "Ab1" * 10)
    refunds.pay(1, customer="x" * 300)
    refunds.publish(by="args.order")
    masked, long = pots(visit(root, "/budgets"))
    assert "secret? 34 characters" in masked
    assert long.startswith("A text of 300 characters")


def test_it_is_for_those_who_read_every_card_and_only_where_there_are_budgets(refunds, fay, root):
    assert (visit(fay, "/budgets").status, visit(fay, "/budgets/pot?budget=all-refunds").status) == (403, 403)
    assert ("Budgets" in visit(root), "Budgets" in visit(fay)) == (True, False)
    for query in ("?budget=none", "/pot", "/pot?budget=all-refunds&pot=trial:", "/pot?budget=all-refunds&pot=%00"):
        assert visit(root, f"/budgets{query}").status == 404
    refunds.site.apply_matrix("environments: {default: {}}")
    assert "Budgets" not in visit(root)
    assert "The matrix has no budget." in visit(root, "/budgets")


def test_a_banner_tells_admins_of_80_percent_until_they_have_looked(refunds, root, ada, clock):
    refunds.pay(45, 45, 45)
    assert visit(root).root.part("nearly-spent") is None
    [crossing] = refunds.pay(25)
    assert "per-customer" in visit(root)["nearly-spent"]
    assert visit(ada).root.part("nearly-spent") is None
    assert "With this, budget per-customer reached 80% of its limit" in open_card(ada, crossing)["timeline"]
    assert visit(root, "/budgets").root.part("nearly-spent") is None
    assert visit(root).root.part("nearly-spent") is None
    assert visit(refunds.site.person("other", admin=True)).root.part("nearly-spent")
    clock.advance("25h")
    assert visit(refunds.site.person("late", admin=True)).root.part("nearly-spent") is None


def test_an_erasure_leaves_the_sum_and_nothing_that_the_agent_wrote(refunds, root):
    refunds.matrix["tools"]["db.execute"]["args"] = {"type": "object", "additionalProperties": False}
    refunds.publish()
    invalid = {"action": {"tool": "db.execute", "args": {"zq7key": 1}}}
    cards = [*refunds.pay(45, 45, 45, 45, customer="zq7pot"), refunds.ask(45, "zq7pot"), refunds.bot.submit(invalid)]
    start_trial()
    cards += [refunds.bot.submit(invalid), *refunds.pay(45, customer="zq7pot")]
    assert tables_with("zq7key")
    for card in cards:
        erase(card["id"])
    assert tables_with("zq7") == set()
    assert "zq7" not in (export := verify_everywhere())
    assert "budget_nearly_spent" in export
    assert pots(visit(root, "/budgets")) == [
        "No recent card names this pot. Its cards may have been erased. 180 of 200 used"
    ]
    for card in cards:
        assert (open_card(root, card).status, visit(root, f"/cards/{card['id']}/record").status) == (200, 200)


def test_a_lost_hash_key_resets_no_pot_that_a_card_still_names(refunds, settings):
    *_others, latest = refunds.pay(45, 45, 45, 45)
    erase(latest["id"])
    erase(refunds.pay(45, customer="gone")[0]["id"])
    change_the_secret_key(settings, with_old_key=False)

    def used(customer):
        page = open_card(refunds.site.person("root", admin=True), refunds.ask(45, customer))
        return [each.text for each in page.root.with_class("figures")]

    assert used(" C1") == ["180 of 200 used; this makes 225", "225 of 2,000 used; this makes 270"]
    assert used("gone")[0] == "0 of 200 used; this makes 45"
    verify_everywhere()


def test_pots_are_ranked_without_reading_earlier_windows(refunds):
    refunds.pay(12.5)
    budgets, now = policy.in_force().matrix.budgets, timezone.now()
    with CaptureQueriesContext(connection) as ranking:
        assert [used for _pot, used in spending.fullest(budgets[0], now, 5)] == [Decimal("12.5")]
    with CaptureQueriesContext(connection) as warning:
        assert spending.warnings(budgets, now, None) == {}
    if connection.vendor == "sqlite":
        for queries, index in ((ranking, "COVERING INDEX spends_in_window"), (warning, "budget_warnings")):
            assert index in str(connection.cursor().execute(f"EXPLAIN QUERY PLAN {queries[0]['sql']}").fetchall())
