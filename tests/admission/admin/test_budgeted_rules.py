"""Which changes to the matrix need their own confirmation, and which budgets start from zero."""

import pytest

from admission.admin import budget_starts, budgeted_rules, references, reverts
from admission.analysis import validation
from tests.admission.world import matrix, refused

OFFICE = {"timezone": "Europe/Berlin", "hours": ["Mon-Fri 09:00-18:00"]}
BUDGET = {"name": "all", "tools": ["drop", "mail.*"], "sum": "args.n", "max": 2000, "per": "1d"}
RULE = {"name": "small", "route": "auto", "tools": ["drop"], "effects": ["irreversible_write"], "within": ["all"]}
RULE |= {"when": "args.n < 50"}
DAY = {"per": "day", "timezone": "UTC"}
PER_POT = {"name": "each", "by": "args.to", "max": 3, "per": "1d"}


def policy(rule=(), budget=(), office=(), other=()):
    budgets = [BUDGET | dict(budget), PER_POT | dict(other)]
    budgets, [rule] = ([_given(each) for each in parts] for parts in (budgets, [RULE | dict(rule)]))
    return matrix(rule, budgets=budgets, schedules={"office": OFFICE | dict(office)})


def _given(keys):
    return {key: value for key, value in keys.items() if value is not None}


def asked(before, after):
    return [each.rule.name for each in budgeted_rules.to_confirm(before, after)]


def test_a_new_rule_must_be_confirmed():
    assert asked(matrix(), policy()) == ["small"]
    with refused("unasked_not_confirmed"):
        budgeted_rules.check_confirmed(matrix(), policy(), is_confirmed=False)
    budgeted_rules.check_confirmed(matrix(), policy(), is_confirmed=True)


@pytest.mark.parametrize("effects", [["reversible_write"], ["unknown"], None])
def test_a_rule_that_covers_no_grave_effect_needs_no_confirmation(effects):
    assert asked(matrix(), policy({"effects": effects})) == []


DURING, OUTSIDE, BOTH = {"during": "office"}, {"outside": "office"}, {"within": ["all", "each"]}


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({}, {"budget": {"max": "2000.01"}}),
        ({}, {"budget": {"per": "23h"}}),
        ({"budget": DAY | {"per": "month"}}, {"budget": DAY}),
        ({}, {"rule": {"tools": ["drop", "mail.send"]}}),
        ({}, {"rule": {"tools": None}}),
        ({"rule": {"environments": "lab"}}, {}),
        ({"rule": {"agents": "bot"}}, {"rule": {"agents": "b*"}}),
        ({}, {"rule": {"effects": ["irreversible_write", "external"]}}),
        ({}, {"rule": {"when": "args.n <= 50"}}),
        ({}, {"rule": {"when": "args.n < 50.01"}}),
        ({}, {"rule": {"when": None}}),
        ({"rule": {"when": "args.n > 2 && args.n < 50"}}, {"rule": {"when": "args.n < 50 && args.n > 1"}}),
        ({"budget": {"when": "args.to == 'a'"}}, {}),
        ({"budget": {"agents": "bot"}}, {}),
        ({"rule": BOTH}, {}),
        ({"rule": BOTH}, {"rule": BOTH, "other": {"max": 4}}),
        ({"rule": DURING}, {}),
        ({"rule": DURING}, {"rule": DURING, "office": {"hours": "Mon-Sat 09:00-18:00"}}),
        ({"rule": DURING, "office": {"except": "2031-01-01"}}, {"rule": DURING}),
        ({"rule": OUTSIDE}, {"rule": OUTSIDE, "office": {"hours": "Mon-Fri 09:00-17:59"}}),
        ({"rule": {"limit": {"count": 1, "per": "1h"}}}, {"rule": {"limit": {"count": 2, "per": "1h"}}}),
        ({"rule": {"sample": 0.1}}, {}),
    ],
)
def test_it_asks_again_when_more_can_happen_and_not_when_less_can(narrow, wide):
    assert asked(policy(**narrow), policy(**wide)) == ["small"]
    assert asked(policy(**wide), policy(**narrow)) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"budget": {"sum": "args.n / 100"}}),
        ({}, {"budget": DAY}),
        ({"budget": DAY | {"per": "week"}}, {"budget": DAY | {"per": "month"}}),
        ({"budget": DAY}, {"budget": DAY | {"timezone": "Asia/Tokyo"}}),
        ({}, {"budget": {"name": "renamed"}, "rule": {"within": "renamed"}}),
        ({"rule": BOTH}, {"rule": BOTH, "other": {"by": "args.order"}}),
        ({}, {"rule": {"when": "args.m < 50"}}),
        ({}, {"rule": {"when": "args.n > 50"}}),
        ({"rule": {"when": "args.n == 1"}}, {"rule": {"when": "args.n == true"}}),
        ({"rule": DURING}, {"rule": OUTSIDE}),
    ],
)
def test_it_asks_again_when_other_things_can_happen(one, other):
    assert asked(policy(**one), policy(**other)) == asked(policy(**other), policy(**one)) == ["small"]


@pytest.mark.parametrize(
    "change",
    [
        {"rule": {"name": "renamed", "note": "Why"}},
        {"rule": {"when": "args.n<50.0", "valid_for": "5m"}},
        {"budget": {"reviewers": "dba", "note": "Why"}},
        {"budget": {"over": "block", "tools": None}},
        {"office": {"timezone": "UTC"}, "other": {"max": 9}},
    ],
)
def test_it_does_not_ask_again_when_the_same_can_happen(change):
    assert asked(policy(), policy(**change)) == []


def test_what_each_budget_starts_from():
    def starts(after, spent=()):
        return [each.message for each in budget_starts.fresh_starts(policy(), after, lambda name: name in spent)]

    assert starts(policy(budget={"max": 1, "per": "2d", "sum": None})) == []
    renamed = policy(other={"name": "pots"})
    assert starts(renamed) == [
        "Budget pots is new or renamed, so it starts from zero. Earlier admissions do not count."
    ]
    assert starts(renamed, {"pots"}) == ["Budget pots continues the sums of an earlier budget of that name."]
    assert starts(policy(other={"by": None})) == [
        "Budget each picks its pots in another way, so each pot with a new value starts from zero."
    ]


def test_a_version_from_before_budgets_and_schedules_differs_in_nothing():
    document = validation.read("rules: [{name: a, route: approval, escalate: [{after: 1h}]}]\ntools: {t: }").plain()
    old = {key: value for key, value in document.items() if key not in ("budgets", "schedules")}
    versions = [reverts.Version(2, "", old), reverts.Version(1, "", document)]
    assert reverts.find(reverts.Version(3, "", document), versions) == []


def test_an_agent_cannot_be_renamed_out_of_a_budget():
    with refused("name_matters"):
        references.check_agent_rename(policy(other={"agents": "bot"}), "bot", "robot")
    references.check_agent_rename(policy(other={"by": "agent"}), "bot", "robot")
