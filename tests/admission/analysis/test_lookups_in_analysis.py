"""Tests, the grid and the checks of a matrix that has lookups."""

import pytest

from admission.analysis import grid, lint, simulate, validation
from admission.base.errors import Invalid
from admission.card.document import Card
from tests.admission.orders import POLICY

MATRIX = "environments:\n  live: {effects: [irreversible_write], require: []}\n  dry: {effects: [read_only]}" + POLICY
LOOKUP = '{connection: shop, path: "/orders/{args.order}", keep: [total, refunded, customer.name], max_age: 10m}'
CONDITION = "args.amount > facts.order.total - facts.order.refunded"


def with_test(amount, status, facts=None):
    card = f"{{environment: live, action: {{tool: orders.refund, args: {{order: 7, amount: {amount}}}}}}}"
    return f"{MATRIX}tests:\n  - {{name: t, status: {status}, card: {card}, facts: {facts or 'null'}}}\n"


def warned(text, connections=None):
    return [each.message for each in lint.warnings(validation.read(text, tested=False), None, (), connections)]


@pytest.mark.parametrize(
    ("amount", "facts", "status"),
    [
        (480, "{order: {total: 120, refunded: 0}}", "blocked"),
        (100, "{order: {total: 120, refunded: 0}}", "requires_approval"),
        (0.2, "{order: {total: 0.3, refunded: 0.1}}", "requires_approval"),
        (0.2, "{order: {total: 0.29999999999999999999, refunded: 0.1}}", "blocked"),
        (100, None, "blocked"),
    ],
)
def test_a_test_is_routed_by_the_facts_that_it_states(amount, facts, status):
    validation.read(with_test(amount, status, facts))
    with pytest.raises(Invalid, match="expects auto_candidate"):
        validation.read(with_test(amount, "auto_candidate", facts))


def test_a_card_without_stated_facts_is_never_automatic_and_sees_only_what_is_kept():
    text = MATRIX.replace("irreversible", "reversible").replace("route: block", "route: auto")
    card = Card.parse({"environment": "live", "action": {"tool": "orders.refund", "args": {"order": 7}}})
    matrix = validation.read(text.replace(CONDITION, '"!has(facts.order) || !has(facts.order.secret)"'))
    assert "lookup_failed" in [each.code for each in simulate.outcome(matrix, card).reasons]
    result = simulate.outcome(matrix, card, facts={"order": {"total": 1, "secret": 2}, "other": {"a": 1}})
    assert (result.status, result.facts) == ("auto_candidate", {"order": {"total": 1}})


def test_the_grid_takes_the_lookups_as_answered():
    cell = grid.cell(validation.read(MATRIX), "orders.refund", "live")
    assert (cell.usual, cell.depends_on, cell.holds) == ("approval", {"arguments", "facts"}, ())


@pytest.mark.parametrize(
    "condition",
    [
        CONDITION,
        'facts["order"].customer.name == "Ann"',
        "has(facts.order.customer) && size(facts.order) > 0",
        "facts.order.customer.exists(each, each.name == args.name)",
        "args.rows.all(facts, facts.n > 0)",
    ],
)
def test_a_sound_matrix_earns_no_warning(condition):
    assert warned(MATRIX.replace(CONDITION, f"'{condition}'"), {"shop": ["live"]}) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("facts.order.total", "facts.order.totl", "no lookup of its tools keeps. Nearest: facts.order.total."),
        ("facts.order.total", "facts.ordr.total", "facts.ordr.total, which no lookup of its tools keeps"),
        (CONDITION, "'facts.order.customer.all(c, c.nam == 1)'", "Nearest: facts.order.customer.name."),
        ("before.order.refunded", "before.order.refund", "Nearest: before.order.refunded."),
        ("tools: [orders.refund]", "tools: [refund], environments: [dry]", "none of its tools has a lookup"),
        ("tools: [orders.refund]", "tools: [orders.refund, pay]", "it can fail for pay"),
        ("confirm: facts.order.refunded", "confirm: 5", "reads no facts"),
        ("confirm: facts", "confirm_within: 5m #", "but no 'confirm'"),
        (
            "editable: [amount, order]",
            "args: {required: [ordr, amount], properties: {amount: {}}}",
            "Nearest: args.ordr",
        ),
        ("editable: [amount, order]", "args: {properties: {order: {}, amount: {}}}", "schema does not require"),
        ("rules:", f"  orders.*: {{lookups: {{order: {LOOKUP.replace('shop', 'erp')}}}}}\nrules:", "order differently"),
    ],
)
def test_a_mistake_is_named(old, new, words):
    assert sum(words in each for each in warned(MATRIX.replace(old, new))) == 1


def test_a_misspelt_fact_in_a_test_is_named():
    assert warned(with_test(1, "blocked", "{order: {totl: 1}}")) == [
        "Test t states facts.order.totl, which no lookup of its tool keeps. Nearest: facts.order.total."
    ]


def test_a_connection_must_exist_and_serve_where_the_tool_can_run():
    assert ["does not exist yet" in each for each in warned(MATRIX, {})] == [True]
    assert ["does not serve live," in each for each in warned(MATRIX, {"shop": ["other"]})] == [True]


def test_confirm_needs_a_lookup_of_its_own_entry_or_another():
    without = MATRIX.replace(f"    lookups:\n      order: {LOOKUP}\n", "")
    with pytest.raises(Invalid, match="this tool has none"):
        validation.read(without)
    validation.read(without.replace("rules:", f"  orders.*: {{lookups: {{order: {LOOKUP}}}}}\nrules:"))
