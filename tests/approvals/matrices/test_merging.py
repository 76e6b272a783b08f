from hypothesis import given, settings, strategies as st

from admission.analysis import validation
from approvals.matrices.text.merging import Conflict, merge
from tests.support.shop import MATRIX


def with_test(amount, status):
    return f"""{MATRIX}tests:
  - name: orders.refund
    card: {{environment: test, action: {{tool: orders.refund, args: {{order: 1, {amount}}}}}}}
    status: {status}
"""


def rules(merged):
    return {rule.name: rule for rule in validation.read(merged.source).rules}


def test_two_new_tests_of_one_name_are_both_kept():
    merged = merge(
        MATRIX, with_test("amount: 900", "requires_approval"), with_test("amount: 90000, vip: true", "blocked")
    )
    assert [(each.name, each.card.action.args) for each in validation.read(merged.source).tests] == [
        ("orders.refund", {"order": 1, "amount": 90000, "vip": True}),
        ("orders.refund 2", {"order": 1, "amount": 900}),
    ]
    assert merged.conflicts == []


def test_a_test_that_both_changed_is_never_mixed():
    base, mine = with_test("amount: 900", "requires_approval"), with_test("amount: 90000", "blocked")
    merged = merge(base, mine, with_test("amount: 900, vip: true", "requires_approval"))
    assert (merged.source, [each.place for each in merged.conflicts]) == (mine, ["tests / orders.refund"])


def test_a_change_follows_a_rule_that_the_other_renamed():
    renamed, changed = MATRIX.replace("large-refunds", "big-refunds"), MATRIX.replace("count: 2", "count: 3")
    for sides in ((renamed, changed), (changed, renamed)):
        assert merge(MATRIX, *sides).source == renamed.replace("count: 2", "count: 3")


def test_a_change_to_a_removed_rule_is_a_conflict():
    removed = "".join(line for line in MATRIX.splitlines(True) if "no-huge" not in line)
    texts = MATRIX, removed, MATRIX.replace("50000", "40000")
    [conflict] = merge(*texts).conflicts
    assert (conflict.place, conflict.mine) == ("rules / no-huge-refunds", None)
    assert "no-huge-refunds" not in rules(merge(*texts))
    assert rules(merge(*texts, take_theirs=[conflict.place]))["no-huge-refunds"].when == "args.amount > 40000"


def test_both_comments_on_a_line_that_both_changed_are_kept():
    merged = merge(MATRIX, *(MATRIX.replace("count: 2", each) for each in ("count: 3  # Audit", "count: 4  # Board")))
    assert merged.conflicts == [Conflict("rules / large-refunds / count", "3", "4")]
    assert ("# Audit" in merged.source, "# Board" in merged.source) == (True, True)
    assert rules(merged)["large-refunds"].count == 3


EDITS = [
    ("count: 2", "count: 3"),
    ("> 500\n", "> 750\n"),
    ("name: large-refunds", "name: big-refunds"),
    ("rules:\n", "# The rules.\nrules:\n"),
    ("independent: true", "independent: true  # Audit"),
    ("reviewers: finance", "reviewers: finance  # Board"),
    ("expire_after: 4h", "expire_after: 5h"),
    ("valid_for: 10m", "valid_for: 20m"),
    ("route: block}\n", "route: block}\n  - {name: last, route: approval}\n"),
    ("  - {name: harmless", "  - {name: first, route: approval}\n  - {name: harmless"),
    ("  orders.read: {effect: read_only}\n", ""),
    ("[finance, on-call]", "[finance, on-call, legal]"),
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["mine", "theirs", "neither"]), min_size=len(EDITS), max_size=len(EDITS)))
def test_changes_to_different_values_all_survive(authors):
    def edited(*by):
        text = MATRIX
        for author, (old, new) in zip(authors, EDITS, strict=True):
            text = text.replace(old, new) if author in by else text
        return text

    def meaning(text):
        matrix = validation.read(text)
        comments = sorted(line.partition("#")[2] for line in text.splitlines() if "#" in line)
        return matrix, comments

    merged = merge(MATRIX, edited("mine"), edited("theirs"))
    assert (meaning(merged.source), merged.conflicts) == (meaning(edited("mine", "theirs")), [])
