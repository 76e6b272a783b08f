"""Combining two changes to budgets, schedules and argument schemas."""

import pytest

from approvals.matrices.text.merging import Conflict, merge
from approvals.matrices.text.patching import load

BASE = """tools:
  refund:
    args:
      required: [order]
      properties:
        size: {enum: ['5', 6]}
        id: {const: 1}
        amount: {type: number, minimum: 0.10}  # Ten cents.
schedules:
  office:
    timezone: Europe/Berlin
    hours: [Mon-Fri 09:00-18:00]
budgets:
  - name: all
    tools: [refund]
    sum: args.amount
    max: 2000
    per: 1d
rules:
  - {name: little, route: auto, within: [all], during: office}
"""
NEW_RULE = ("office}\n", "office}\n  - {name: tiny, route: auto, within: all, outside: office}\n")


def edited(*edits):
    text = BASE
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("max: 2000", "max: 12345678901234567.89"), ("per: 1d", "per: 2d  # Slower.")),
        (("minimum: 0.10", "minimum: 0.10000000000000000001"), ("type: number", "type: integer")),
        (("const: 1", "const: '1'"), ("['5', 6]", "[5, '6']")),
        (("const: 1", "const: true"), ("[order]", "[order, id]")),
        (("Berlin", "Paris"), ("18:00]", "18:00, Sat 09:00-12:00]")),
        (NEW_RULE, ("all", "total")),
        (NEW_RULE, ("office", "desk")),
    ],
)
def test_both_changes_survive_as_they_were_written(one, other):
    for sides in ((one, other), (other, one)):
        merged = merge(BASE, *map(edited, sides))
        assert (merged.source, merged.conflicts) == (edited(one, other), [])


def test_a_conflict_in_a_schema_shows_each_type():
    merged = merge(BASE, edited(("const: 1", "const: '5'")), edited(("const: 1", "const: 5")))
    assert merged.conflicts == [Conflict("tools / refund / args / properties / id / const", "'5'", "5")]


def test_rules_follow_the_name_that_is_chosen():
    texts = BASE, edited(NEW_RULE, ("all", "total")), edited(("all", "whole"))
    [conflict] = merge(*texts).conflicts
    assert load(merge(*texts).source) == load(texts[1])
    chosen = merge(*texts, take_theirs=[conflict.place]).source
    assert load(chosen) == load(edited(NEW_RULE, ("all", "whole")))


def test_two_new_budgets_of_one_name_are_a_conflict_since_rules_refer_to_it():
    sides = [edited(("rules:", f"  - {{name: new, max: {most}, per: 1h}}\nrules:")) for most in (1, 2)]
    assert [each.place for each in merge(BASE, *sides).conflicts] == ["budgets / new"]


def test_a_window_is_never_mixed_with_the_time_zone_of_another():
    merged = merge(BASE, edited(("per: 1d", "per: 2d")), edited(("per: 1d", "per: day\n    timezone: UTC")))
    assert ([each.place for each in merged.conflicts], "UTC" in merged.source) == (["budgets / all"], False)
