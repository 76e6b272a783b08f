"""How schemas, budgets and schedules are validated, linted and shown in the grid."""

import random
from collections import Counter
from datetime import timedelta
from itertools import product

import pytest

from admission.analysis import grid, lint, simulate, validation
from admission.card.document import Card
from admission.policy.matrix import Route
from tests.admission.shop import shop
from tests.admission.world import AUTO, TOOLS, asks, body, invalid, matrix, sent

OFFICE = {"timezone": "UTC", "hours": "Mon-Fri 09:00-18:00"}
SCHEDULES = {"office": OFFICE, "lunch": OFFICE | {"hours": "Mon 12:00-13:00"}}
SCHEDULES |= {"always": OFFICE | {"hours": ["06:00-22:00", "22:00-06:00"]}}
BUDGET = {"name": "all", "max": 9, "per": "1d"}
WITHIN = AUTO | {"tools": "drop", "effects": "irreversible_write", "within": "all"}
BLOCK = {"name": "no", "route": "block"}


def limited(*rules, budget=(), **more):
    return matrix(*rules, budgets=[BUDGET | dict(budget)], schedules=SCHEDULES, **more)


def messages(found):
    return [each.message for each in lint.warnings(found, {"reviewers": 1, "dba": 1}, ["bot"])]


@pytest.mark.parametrize(
    ("line", "pointer", "cause"),
    [
        ("rules: [{name: r, route: auto, within: [al]}]", "/rules/0/within/0", "nearest known one is 'all'"),
        ("rules: [{name: r, route: auto, within: [each]}]", "/rules/0/within", "must have no 'by'"),
        ("rules: [{name: r, route: auto, within: 'all, each'}]", "/rules/0/within", "[all, each]"),
        ("rules: [{name: r, route: auto, within: []}]", "/rules/0", "'within' is empty"),
        ("rules: [{name: r, route: block, within: all}]", "/rules/0", "route: auto"),
        ("rules: [{name: r, route: block, outside: ofice}]", "/rules/0/outside", "'office'"),
        ("rules: [{name: r, route: approval, during: office}]", "/rules/0/during", "add a step"),
        ("defaults: {escalate: [{outside: night}]}", "/defaults/escalate/0/outside", "Unknown schedule"),
        ("defaults: {escalate: [{to: reviewers}]}", "/defaults/escalate/0/after", "'after', 'outside' or both"),
        ("  - {name: all, max: 1, per: 1d}", "/budgets/2/name", "taken"),
        ("  - {name: b, per: 1d}", "/budgets/2/max", "required"),
        ("  - {name: b, max: '2,000', per: 1d}", "/budgets/2/max", "no comma"),
        ("  - {name: b, max: -1, per: 1d}", "/budgets/2/max", "zero or more"),
        ("  - {name: b, max: 1, per: day}", "/budgets/2/per", "'timezone'"),
        ("  - {name: b, max: 1, per: year}", "/budgets/2/per", "day, week or month"),
        ("  - {name: b, max: 1, per: 1d, timezone: UTC}", "/budgets/2/timezone", "sliding"),
        ("  - {name: b, max: 1, per: 1d, sum: tool}", "/budgets/2/sum", "not a number"),
        ("  - {name: b, max: 1, per: 1d, by: }", "/budgets/2", "'by' is empty"),
        ("  - {name: b, max: 1, per: 1d, reviewers: finance}", "/budgets/2/reviewers", "Unknown group"),
        ("  - {name: b, max: 1, per: 1d, environments: lab}", "/budgets/2/environments/0", "Unknown environment"),
        ("  - {name: b, max: 1, per: 1d, tools: 'a, b'}", "/budgets/2/tools", "[a, b]"),
        ("tests: [{name: t, card: {action: {tool: a}}, status: blocked, spent: {b: 1}}]", "/tests/0/spent/b", "budget"),
    ],
)
def test_a_fault_is_named_with_its_place(line, pointer, cause):
    clean = """schedules: {office: {timezone: UTC, hours: "09:00-18:00"}}
budgets:
  - {name: all, max: 9, per: 1d}
  - {name: each, by: args.to, max: 9, per: 1d}
"""
    with invalid(pointer, cause) as caught:
        validation.read(clean + line)
    assert caught.value.errors[0].line == 5


def test_the_shop_earns_no_warning():
    assert lint.warnings(shop().matrix, None) == []


@pytest.mark.parametrize(
    "rules",
    [
        [WITHIN],
        [AUTO, BLOCK | {"outside": "office"}],
        [AUTO | {"during": "office"}, BLOCK | {"during": "lunch"}],
        [AUTO | {"outside": "lunch"}, BLOCK | {"outside": "office"}],
        [AUTO | {"during": "office", "outside": "lunch"}],
    ],
)
def test_a_rule_that_decides_at_some_hours_or_within_a_budget(rules):
    assert messages(limited(*rules)) == []


@pytest.mark.parametrize(
    ("rules", "budget", "words"),
    [
        ([AUTO | {"during": "lunch"}, BLOCK | {"during": "office"}], {}, "the stricter rule no"),
        ([AUTO | {"outside": "office"}, BLOCK | {"outside": "lunch"}], {}, "the stricter rule no"),
        ([BLOCK | {"outside": "always"}], {}, "its hours never come"),
        ([AUTO | {"during": "lunch", "outside": "office"}], {}, "its hours never come"),
        ([asks(escalate=[{"outside": "always", "to": "dba"}])], {}, "outside always, which is always open"),
        ([WITHIN], {"tools": "e*"}, "budget all counts none of its cards"),
        ([WITHIN], {"effects": "external"}, "budget all counts none of its cards"),
        ([WITHIN | {"environments": "lab"}], {"environments": "live"}, "budget all counts none of its cards"),
        ([WITHIN | {"tools": ["drop", "edit"]}], {"tools": "drop"}, "never applies to edit"),
        ([WITHIN | {"effects": ["irreversible_write", "unknown"]}], {}, "lists the effect unknown"),
        ([AUTO | {"within": "all"}], {}, "lists no irreversible, sensitive or external effect"),
        ([AUTO | {"tools": "drop", "within": "all"}], {}, "only if the rule lists its effect"),
        ([AUTO | {"tools": "drop", "effects": "irreversible_write"}], {}, "names budgets under 'within'"),
        ([WITHIN | {"tools": "edit"}], {}, "lists none of the effects that the catalogue gives"),
        ([], {"count": 2}, "Budget all cannot meet its quorum"),
        ([], {"escalate": [{"after": "1h", "to": "on-call"}]}, "Budget all escalates to on-call, which is empty"),
        ([], {"escalate": [{"after": "2d"}]}, "Budget all escalates after 2d"),
        ([], {"over": "block", "reviewers": "dba"}, "have no effect: reviewers"),
        ([], {"tools": "dorp"}, "Budget all names the tool dorp, which the catalogue lacks. Did you mean drop?"),
        ([], {"agents": "Bot"}, "Budget all names the agent Bot"),
        ([], {"when": "false"}, "Budget all counts nothing"),
        ([], {"when": "args.to.matches('(')"}, "regular expression"),
    ],
)
def test_one_warning(rules, budget, words):
    [message] = messages(limited(*rules, budget=budget))
    assert words in message


def test_a_shell_that_is_automatic_only_at_night():
    found = limited(AUTO | {"outside": "office"}, tools={"Bash": {"effect": "reversible_write"}})
    assert messages(found) == ["Bash can run any command, and needs no person in lab, live."]


ORDER = {
    "required": ["order"],
    "properties": {
        "amount": {"$ref": "#/$defs/money"},
        "currency": {"enum": ["EUR", "USD"]},
        "urgent": {"type": "boolean"},
        "coupon": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "customer": {"type": "object", "properties": {"name": {"type": "string"}}},
        "lines": {"type": "array", "items": {"properties": {"price": {"type": "integer"}}}},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "extra": {"type": "object"},
    },
    "patternProperties": {"^x_": {"type": "number"}},
    "$defs": {"money": {"type": "number"}},
}
DESCRIBED = {"pay": {"effect": "external", "args": ORDER}, "post": {"args": {"properties": {"to": {"type": "string"}}}}}


def about(when, tools="pay", catalogue=DESCRIBED):
    rule = BLOCK | {"when": when} | ({"tools": tools} if tools else {})
    return messages(matrix(rule, tools=catalogue))


@pytest.mark.parametrize(
    "when",
    [
        "args.amount > 1.5 && args.order == 'A' && args.order.any.thing == 1",
        "args.currency in ['EUR', null] || args.urgent || args.coupon == null || args.coupon.startsWith('A')",
        "args['customer'].name.matches('a') && string(args.amount) == '1' && double(args.coupon) > args.amount",
        "args.lines.all(args, args.price * 2 > 1) && args.lines[0].price == 1 && size(args.lines) > 0",
        "args.labels.any == 'a' && args.extra.any == 1 && args.x_1 > 1 && 'a' in args.labels",
        "args.customer.all(key, key.size() > 1) && args.exists(key, args[key] == 1)",
    ],
)
def test_a_condition_that_agrees_with_the_schema(when):
    assert about(when) == []


@pytest.mark.parametrize(
    ("when", "read", "nearest"),
    [
        ("args.amuont > 1 && args.amuont < 9", "args.amuont", "args.amount"),
        ("has(args.Amount)", "args.Amount", "args.amount"),
        ("'ordr' in args", "args.ordr", "args.order"),
        ("args.customer['nmae'] == 'a'", "args.customer.nmae", "args.customer.name"),
        ("args.lines.exists(line, line.cost > 1)", "args.lines[].cost", "args.lines[].price"),
    ],
)
def test_a_condition_that_reads_an_unlisted_argument(when, read, nearest):
    assert about(when) == [f"Rule no reads {read}, which the schema of pay does not list. Nearest: {nearest}."]


@pytest.mark.parametrize(
    ("when", "used", "listed"),
    [
        ("args.amount == '5'", "args.amount as text", "a number"),
        ("5 < args.currency", "args.currency as a number", "text"),
        ("args.currency in [1, 2]", "args.currency as a number", "text"),
        ("args.urgent == 'true'", "args.urgent as text", "true or false"),
        ("args.amount.contains('5')", "args.amount as text", "a number"),
        ("!args.coupon", "args.coupon as true or false", "text"),
        ("args.amount", "args.amount as true or false", "a number"),
        ("args.amount.value > 1", "args.amount as an object", "a number"),
        ("args.amount > args.currency", "args.amount as text", "a number"),
        ("args.lines.all(line, line.price == agent)", "args.lines[].price as text", "a number"),
        ("args.labels.any > 1", "args.labels.any as a number", "text"),
    ],
)
def test_a_condition_that_takes_an_argument_for_another_type(when, used, listed):
    assert about(when) == [f"Rule no uses {used}, but the schema of pay says it is {listed}."]


@pytest.mark.parametrize(
    ("when", "tools", "is_warned_of"),
    [
        ("args.amount > 1", ["pay", "post"], True),
        ("has(args.amount) && args.amount > 1", ["pay", "post"], False),
        ("tool == 'pay' && args.amount > 1", ["pay", "post"], False),
        ("has(args.rows)", ["pay", "post"], True),
        ("args.rows > 1", "p*", True),
        ("args.rows > 1", None, False),
        ("args.amuont > 1", None, True),
        ("args.rows > 1", "edit", False),
    ],
)
def test_a_condition_for_several_tools_may_mean_any_of_them(when, tools, is_warned_of):
    assert len(about(when, tools, DESCRIBED | TOOLS)) == is_warned_of


def test_the_expressions_of_budgets_and_entries_are_checked_too():
    entries = [DESCRIBED["pay"], {"when": "args.urgnt", "targets": "args.amount"}]
    found = limited(budget={"tools": "pay", "sum": "args.currency", "by": "args.custmer"}, tools={"pay": entries})
    assert messages(found) == [
        "Budget all uses args.currency as a number, but the schema of pay says it is text.",
        "Budget all reads args.custmer, which the schema of pay does not list. Nearest: args.customer.",
        "An entry of pay reads args.urgnt, which its schema does not list. Nearest: args.urgent.",
        "An entry of pay uses args.amount as text, but its schema says it is a number.",
    ]


DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"amount": {"type": "number"}}, "unknown keyword amount. An argument belongs under properties."),
        ({"properties": {"a": {"min": 1}, "b": {"min": 2}}}, "unknown keyword min, which checks nothing."),
        ({"properties": {"a": {"format": "emial"}}}, "unknown format emial"),
        (DRAFT_7 | {"$ref": "#/definitions/a", "definitions": {"a": {}}, "required": ["a"]}, "required beside a"),
    ],
)
def test_a_word_of_a_schema_that_checks_nothing(schema, words):
    [message] = messages(matrix(tools={"pay": {"args": schema | {"x-mine": 1, "title": "Pay"}}}))
    assert words in message


def test_the_shops_cells():
    found = shop().matrix
    refund, sql = (grid.cell(found, row, "lab") for row in ("orders.refund", "db.execute"))
    assert refund.depends_on == {"arguments", "budgets"}
    assert ([each.name for each in refund.budgets], len(refund.schemas)) == (["per-customer", "all-refunds"], 1)
    assert (sql.usual, sql.depends_on, sql.budgets, sql.schemas) == (Route.APPROVAL, {"hours"}, (), ())
    assert [(name, cell.route) for name, cell in sql.outside] == [("office", Route.BLOCK)]


def test_a_cell_is_automatic_only_where_its_budget_counts_it():
    found = limited(WITHIN, budget={"environments": "live", "tools": "dro?"})
    lab, live = (grid.cell(found, "drop", each) for each in ("lab", "live"))
    assert (lab.route, live.usual, live.depends_only_on_budgets) == (Route.APPROVAL, Route.AUTO, True)
    assert "dro?" in grid.rows(found)


def test_hours_that_change_nothing_leave_the_cell_definite():
    found = limited(
        AUTO | {"during": "office"}, AUTO | {"name": "night", "outside": "office"}, budget={"tools": "drop"}
    )
    assert grid.cell(found, "edit", "lab").route is Route.AUTO


def test_a_cell_names_all_that_its_route_depends_on():
    dice, checked = random.Random(5), Counter()
    status = {Route.AUTO: "auto_candidate", Route.APPROVAL: "requires_approval", Route.BLOCK: "blocked"}
    moments = [simulate.FIXED_TIME + timedelta(days=6, hours=hour) for hour in (10, 12, 20)]

    def maybe(chance, **keys):
        return keys if dice.random() < chance else {}

    def filters():
        picked = maybe(0.4, tools=dice.choice(list(TOOLS))) | maybe(0.15, when="args.n > 5") | maybe(0.1, agents="bot")
        return picked | maybe(0.4, effects=dice.choice([each["effect"] for each in TOOLS.values()]))

    def hours():
        return maybe(0.5, **{dice.choice(["during", "outside"]): dice.choice(["office", "lunch"])})

    for _ in range(25):
        rules = [AUTO | filters() | hours(), WITHIN | {"name": "bounded"} | hours(), BLOCK | filters() | hours()]
        found = limited(*dice.sample(rules, 2), budget=filters() | {"over": "block"})
        for tool in TOOLS:
            cell = grid.cell(found, tool, "lab")
            # The first of each is the usual one.
            ways = {"hours": moments[1::-1] + moments[2:], "arguments": [1, 9], "agent": ["rival", "bot"]}
            ways |= {"budgets": [0, 9]}
            for at, n, agent, spent in product(*(ways[key][: 1 if key in cell.depends_on else 3] for key in ways)):
                card = sent(Card, body(tool, {"n": n}, environment="lab"))
                assert simulate.outcome(found, card, agent, at, {"all": spent}).status == status[cell.usual]
            checked.update(cell.depends_on or ["nothing"])
    assert min(checked[each] for each in ("nothing", "hours", "budgets", "arguments")) > 3
