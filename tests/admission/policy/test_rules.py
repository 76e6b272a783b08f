from datetime import timedelta
from itertools import permutations

import pytest

from tests.admission.world import AUTO, World, asks

BLOCK = {"name": "never", "route": "block", "note": "Not 100% safe."}
NAMING = {"edit": {"effect": "reversible_write", "targets": "args.path"}}


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ([], "requires_approval"),
        ([AUTO], "auto_candidate"),
        ([AUTO, asks()], "requires_approval"),
        ([AUTO, asks(), BLOCK], "blocked"),
    ],
)
def test_the_strictest_route_wins_in_any_order(rules, status):
    assert {World(*order).submit().status for order in permutations(rules)} == {status}


def test_a_block_gives_its_rule_and_note():
    card = World(BLOCK).submit()
    assert card.reason("blocked_by_rule").rule == "never"
    assert "Not 100% safe." in card.message


@pytest.mark.parametrize(
    ("filters", "matches"),
    [
        ({"tools": "ed*", "environments": "la*", "agents": ["rival", "bot"], "when": "args.n == 1"}, True),
        ({"tools": "Edit"}, False),
        ({"environments": "live"}, False),
        ({"agents": "rival"}, False),
        ({"effects": "read_only"}, False),
        ({"when": "args.n == 2"}, False),
        ({"tools": "drop", "when": "args.absent == 2"}, False),
    ],
)
def test_filters(filters, matches):
    assert (World(AUTO | filters).submit(args={"n": 1}).status == "auto_candidate") is matches
    assert (World(BLOCK | filters).submit(args={"n": 1}).status == "blocked") is matches


def test_auto_needs_all_effects_and_a_strict_rule_any():
    only = {"effects": "read_only"}
    assert World(AUTO | only).submit(effect="read_only").status == "requires_approval"
    assert World(BLOCK | only).submit(effect="read_only").status == "blocked"
    assert World(BLOCK | only).submit("uncatalogued").status == "blocked"


@pytest.mark.parametrize("args", [{}, {"ok": "yes"}])
@pytest.mark.parametrize(("rule", "status"), [(AUTO, "requires_approval"), (BLOCK, "blocked")])
def test_a_failed_condition_takes_the_strict_side(rule, status, args):
    card = World(rule | {"when": "args.ok"}).submit(args=args)
    assert (card.status, card.reason("condition_error").rule) == (status, rule["name"])


@pytest.mark.parametrize(
    ("filters", "fields", "rules"),
    [
        ({"effects": "reversible_write"}, {}, {"ask"}),
        ({"tools": "other"}, {"tool": "other"}, {"ask"}),
        ({"tools": "other"}, {}, {"defaults"}),
        ({"effects": "external"}, {"effect": "external"}, {"ask", "defaults"}),
        ({"effects": "external"}, {"tool": "other"}, {"ask", "defaults"}),
        ({"when": "args.absent"}, {}, {"ask", "defaults"}),
        ({"when": '"a" in targets'}, {"targets": "a"}, {"ask", "defaults"}),
    ],
)
def test_only_the_catalogues_word_replaces_the_defaults(filters, fields, rules):
    assert World(asks(reviewers="dba", **filters)).submit(**fields).rules == rules


def test_a_declared_target_neither_dodges_nor_reaches_a_rule():
    fields = {"args": {"path": "secret"}, "targets": "scratch"}
    assert World(BLOCK | {"when": '!("scratch" in targets)'}, tools=NAMING).submit(**fields).status == "blocked"
    card = World(AUTO | {"when": '"scratch" in targets'}, tools=NAMING).submit(**fields)
    assert card.status == "requires_approval"


def test_a_rule_inherits_and_the_shortest_term_applies():
    rules = asks("a", valid_for="2h", expire_after="3d"), asks("b", valid_for="3h", count=1)
    requirements = (
        World(*rules, defaults={"count": 2, "expire_after": "2d", "reviewers": "dba"}).submit().state.requirements
    )
    assert [(each.reviewers, each.count) for each in requirements.approvals] == [("dba", 2), ("dba", 1)]
    assert (requirements.terms.valid_for, requirements.terms.expire_after) == (timedelta(hours=2), timedelta(days=2))
