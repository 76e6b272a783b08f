import random
from collections import Counter
from fnmatch import fnmatchcase
from itertools import product

import pytest

from admission.analysis import grid, simulate
from admission.card.document import Card
from admission.policy.matrix import Route
from tests.admission.world import AUTO, OPEN_CONTRACT, asks, body, matrix, sent

STATUS = {Route.AUTO: "auto_candidate", Route.APPROVAL: "requires_approval", Route.BLOCK: "blocked"}
PATTERNS = ["db.read", "db.drop", "db.*", "*.read", "d?.*", "mail.send", "[dm]*", "*"]
TOOLS = ["db.read", "db.drop", "db.copy", "fs.read", "dx.read", "dx.go", "mail.send", "mail.read", "zip"]
CONDITIONS = ["args.n > 5", "args.n < 2", "has(args.n)", "agent == 'bot'"]
CONDITIONS += ["environment == 'lab'", "environment == 'live' && args.n > 5", "environment == 'lab' || !has(args.n)"]
ARGS = [{}, {"n": 1}, {"n": 3, "to": "ok/1"}, {"n": 9, "to": "elsewhere"}, {"n": "text"}]


def people(approvals):
    return {(each.reviewers, each.count) for each in approvals}


def test_a_cell_names_its_route_and_who_must_approve():
    rules = AUTO | {"effects": "read_only"}, asks(tools="edit", reviewers="dba", count=2)
    found = matrix(*rules, {"name": "no", "route": "block", "tools": "drop", "environments": "live"})
    assert grid.rows(found) == ["drop", "edit", "read", "*"]
    assert [grid.cell(found, row, "live").route for row in grid.rows(found)] == [
        "block",
        "approval",
        "auto",
        "approval",
    ]
    assert people(grid.cell(found, "edit", "lab").approvals) == {("dba", 2)}
    assert [rule.name for rule in grid.cell(found, "drop", "live").rules] == ["easy", "no"]


def test_a_condition_that_the_environment_settles_leaves_no_doubt():
    found = matrix(AUTO, asks(when="environment == 'live' && args.n > 5"))
    assert [grid.cell(found, "edit", each).route for each in ("lab", "live")] == [Route.AUTO, None]


@pytest.mark.parametrize(
    ("keys", "about"), [({"when": "args.n > 5"}, "arguments"), ({"agents": "bot"}, "agent"), ({"tools": "*it"}, "tool")]
)
def test_a_cell_says_what_it_depends_on(keys, about):
    found = matrix(AUTO, asks(**keys), tools={"e*": {"effect": "reversible_write"}})
    cell = grid.cell(found, "e*", "lab")
    assert (cell.route, cell.usual, cell.depends_on) == (None, Route.AUTO, {about})


def test_a_condition_that_changes_nothing_leaves_the_cell_definite():
    conditional = [asks(f"ask-{number}", when=f"args.n > {number}") for number in range(12)]
    assert grid.cell(matrix(*conditional, {"name": "no", "route": "block"}), "edit", "lab").route is Route.BLOCK
    assert grid.cell(matrix(conditional[0]), "edit", "lab").route is Route.APPROVAL


def test_a_cell_says_why_an_automatic_rule_still_asks():
    assert [each.code for each in grid.cell(matrix(AUTO), "drop", "lab").holds] == ["effect_needs_person"]


def random_matrix(dice):
    def maybe(chance, **keys):
        return keys if dice.random() < chance else {}

    effects = ["read_only", "read_only", "reversible_write", "external"]
    tools = {
        pattern: {"effect": dice.choice(effects)}
        | maybe(0.2, when=dice.choice(CONDITIONS))
        | maybe(0.1, targets="args.to")
        for pattern in dice.sample(PATTERNS, 4)
    }
    rules = [
        {"name": f"rule-{number}", "route": dice.choice(["auto", "auto", "approval", "block"])}
        | maybe(0.7, tools=dice.sample(PATTERNS, dice.randint(1, 2)))
        | maybe(0.3, environments="live")
        | maybe(0.3, effects=dice.choice(effects))
        | maybe(0.15, agents="b*")
        | maybe(0.25, when=dice.choice(CONDITIONS))
        | maybe(0.4, reviewers="dba")
        for number in range(dice.randint(1, 4))
    ]
    contract = OPEN_CONTRACT | maybe(0.3, effects=["read_only", "reversible_write"]) | maybe(0.5, targets="ok/*")
    return matrix(*rules, tools=tools, contract=contract)


def rows_holding(tool, rows):
    """Judged by the sample tools alone: a row holds a tool unless another row that matches it matches fewer."""
    reach = {row: {name for name in TOOLS if fnmatchcase(name, row)} for row in rows if fnmatchcase(tool, row)}
    return [row for row in reach if not any(other < reach[row] for other in reach.values())]


def test_a_cell_that_names_one_route_agrees_with_routing_for_every_card_in_it():
    dice, checked = random.Random(3), Counter()
    for _ in range(40):
        found, environment = random_matrix(dice), dice.choice(["lab", "live"])
        cells = {row: grid.cell(found, row, environment) for row in grid.rows(found)}
        for tool in TOOLS:
            definite = [cells[row] for row in rows_holding(tool, cells) if cells[row].route]
            for cell, args, agent in product(definite, ARGS, ["bot", "rival"]):
                routed = simulate.outcome(found, sent(Card, body(tool, args, environment=environment)), agent)
                assert routed.status == STATUS[cell.route], (found.plain(), tool, args, agent)
                assert cell.route is not Route.APPROVAL or people(routed.requirements.approvals) == people(
                    cell.approvals
                )
                checked[cell.route] += 1
    assert min(checked[route] for route in Route) > 100
