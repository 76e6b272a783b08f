import json

import pytest
from hypothesis import given, settings, strategies as st

from admission.policy.conditions import Call
from approvals.display.wording import clauses
from approvals.matrices.text import patching
from tests.support.shop import MATRIX

ODD = """# Kept in git.
groups:   [ no, on ,010 ]   # odd names
rules:
-   name: "1:30"    # first
    route: auto
    note: >
      Folded
      text.

# About the second.
-   {name: second,   route: block}
defaults:
"""
TEXTS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x00"), max_size=8)
SEEDED = settings(max_examples=120, derandomize=True, deadline=None, database=None)


def edited(text, change):
    tree = patching.load(text)
    change(tree)
    return patching.patch(text, tree)


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda tree: tree["rules"][0].update(route="block"), "route: auto", "route: block"),
        (lambda tree: tree["rules"][0].update(count=2), "text.\n", "text.\n    count: 2\n"),
        (lambda tree: tree["rules"][0].pop("route"), "    route: auto\n", ""),
        (lambda tree: tree["rules"][1].update(note="no"), "block}", "block, note: 'no'}"),
        (lambda tree: tree["rules"].pop(), "-   {name: second,   route: block}\n", ""),
        (lambda tree: tree["groups"].append("a: b"), "010 ]", "010, 'a: b' ]"),
        (lambda tree: tree["groups"].remove("on"), "on ,", ""),
        (lambda tree: tree.update(defaults={"count": 2}), "defaults:\n", "defaults:\n  count: 2\n"),
    ],
)
def test_an_edit_changes_nothing_else(change, old, new):
    assert edited(ODD, change) == ODD.replace(old, new)


def test_an_anchor_moves_to_its_alias_so_that_an_edit_reaches_one_place():
    text = "environments:\n  a: &same {purpose: x}\n  b: *same\n  c: *same\n"
    moved = edited(text, lambda tree: tree["environments"]["a"].update(purpose="y"))
    assert moved == "environments:\n  a: {purpose: 'y'}\n  b: &same {purpose: x}\n  c: *same\n"
    assert "&same {purpose: x}" in edited(text, lambda tree: tree["environments"]["b"].update(purpose="y"))


@SEEDED
@given(st.sampled_from([ODD, MATRIX, json.dumps(patching.load(MATRIX), indent="\t")]), TEXTS, st.data())
def test_any_edit_reads_back(text, word, data):
    tree = within = patching.load(text)
    while True:
        key = data.draw(st.sampled_from(list(within) if isinstance(within, dict) else range(len(within))))
        if not (isinstance(within[key], dict | list) and within[key] and data.draw(st.booleans())):
            break
        within = within[key]
    new = data.draw(st.sampled_from([None, word, [word], {"k": word}, [{"k": [word]}]]))
    if new is None:
        del within[key]
    else:
        within[key] = new
    result = patching.patch(text, tree)
    assert patching.load(result) == tree
    assert not text.startswith("{") or json.loads(result) == tree


@SEEDED
@given(TEXTS | st.sampled_from(["in", "null", "args", "a.b", "if"]), TEXTS)
def test_any_name_and_value_give_correct_cel(name, value):
    source = clauses.Clause(clauses.format_path((name,)), "==", json.dumps(value)).as_cel()
    for sent, holds in ((value, True), (value + "x", False)):
        assert Call(args={name: sent}, tool="t", agent="a", environment="e").is_true(source) is holds
    assert clauses.joined(clauses.read(source)) == source


@pytest.mark.parametrize("value", ["1,000", "$500", "", "9" * 30, "0500"])
def test_a_doubtful_number_is_refused(value):
    with pytest.raises(ValueError, match=r"number|value"):
        clauses.Clause("amount", ">", value).as_cel()
