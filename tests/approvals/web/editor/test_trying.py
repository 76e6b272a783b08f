"""Try and the matrix's tests, with schemas, budgets and hours."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
import time_machine

from admission.analysis import validation
from approvals.web.middleware import TIME_ZONE_COOKIE
from tests.admission.shop import POLICY
from tests.approvals.web.editor.using import TRY, draft, send
from tests.approvals.web.reading import visit

SHOP = "environments: {shop: {effects: [reversible_write, irreversible_write], require: []}}\n" + POLICY
REFUND = {"tool": "orders.refund", "args": '{"order": 1, "customer": "c1", "amount": 45}'}


@pytest.fixture
def admin(site):
    """In Berlin, at 22:00 on a Tuesday."""
    with time_machine.travel(datetime(2030, 1, 8, 21, tzinfo=UTC)):
        site.apply_matrix(SHOP)
        person = site.person("root", admin=True)
        person.http.cookies.set(TIME_ZONE_COOKIE, "Europe/Berlin", domain="localhost.local")
        yield person


def tried(admin, spent="", **typed):
    return send(visit(admin, TRY), "tool", **typed, **{"spent-per-customer": spent})


def test_a_matrix_without_hours_or_budgets_asks_for_neither(root):
    page = visit(root, TRY)
    assert page.root.part("id_at") is None
    assert "spent" not in page


def test_each_budget_says_what_the_card_would_make_of_it(admin):
    page = tried(admin, " 155 ", **REFUND)
    assert "155 of 200 used; this makes 200" in page["balances"]
    assert "0 of 2,000 used; this makes 45" in page["balances"]
    assert "Rule small-refunds needs no person" in page
    page = tried(admin, "155.01", **REFUND)
    assert "Over budget" in page["balances"]
    assert "1 from finance" in page


def test_faults_of_the_arguments_are_named_with_their_places(admin):
    page = tried(admin, tool="orders.refund", args='{"order": 1, "amount": -900}')
    assert all(name in page["trial"] for name in ("Blocked", "args.amount", "args.customer"))
    assert page.root.part("balances") is None


def test_the_time_is_now_unless_one_is_stated_in_the_readers_zone(admin):
    page = tried(admin, tool="db.execute")
    assert "As if sent on Tuesday, 8 Jan 2030, 22:00:00 CET" in page
    assert "blocks this until 9 Jan" in page
    for spelling in ("2030-01-09T09:00", " 2030/1/9 9:00 ", "2030-01-09t08:00:00z"):
        page = tried(admin, tool="db.execute", at=spelling)
        assert "no-night-sql It applies only outside the hours of office" in page["missed"]
        assert page.root.part("id_at").attributes["value"] == "2030-01-09T09:00"


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ({"at": "01/02/2030 09:00"}, "with the year first"),
        ({"at": "2030-02-30T09:00"}, "with the year first"),
        ({"at": "2030-03-31T02:30"}, "it may not exist"),
        ({"at": "0001-01-01T00:00"}, "Write a time"),
        ({"at": "9999-12-31T23:59-12:00"}, "The year must be"),
        ({"spent": "1,500"}, "with no comma"),
        ({"spent": "-1"}, "zero or more"),
    ],
)
def test_a_time_or_an_amount_that_could_be_misread_is_refused(admin, typed, why):
    page = tried(admin, **REFUND, **typed)
    assert page.status == 400
    assert why in page


def test_a_kept_test_has_the_time_and_the_sums_that_it_was_tried_with(admin):
    send(tried(admin, tool="db.execute"), "keep", keep="blocked")
    send(tried(admin, **REFUND), "keep", keep="auto_candidate")
    for _ in range(2):
        page = send(tried(admin, "155.50", at="2030-07-01T12:00", **REFUND), "keep", keep="requires_approval")
    assert "already among the tests" in page
    assert "As if sent on Monday, 1 Jul 2030, 12:00:00 CEST. 155.5 of per-customer already spent." in page["results"]
    assert [(each.at, each.spent, each.asks) for each in validation.read(draft(admin)).tests] == [
        (datetime(2030, 1, 8, 21, tzinfo=UTC), None, None),
        (None, None, None),
        (datetime(2030, 7, 1, 10, tzinfo=UTC), {"per-customer": Decimal("155.5")}, {"finance": 1}),
    ]


def test_a_test_without_a_time_says_at_which_hour_it_fails(admin):
    source = SHOP + "tests: [{name: sql, card: {action: {tool: db.execute}}, status: blocked}]"
    send(visit(admin, "/matrix/draft/yaml"), source=source)
    assert "This one fails on Tuesday, 1 Jan 2030, 09:00:00 CET" in visit(admin, "/matrix/draft/tests")["results"]


def test_a_rules_example_fits_the_schema_and_the_rules_hours(admin):
    assert "Rule small-refunds needs no person" in visit(admin, f"{TRY}?rule=small-refunds")
    assert "no-night-sql" in visit(admin, f"{TRY}?rule=no-night-sql")["matched"]
    send(visit(admin, "/matrix/draft/yaml"), source=SHOP.replace("outside: office, route", "during: office, route"))
    page = visit(admin, f"{TRY}?rule=no-night-sql")
    assert "no-night-sql" in page["matched"]
    assert "As if sent on Wednesday, 9 Jan 2030, 09:00:00 CET" in page
