"""Generated conditions, against plain exact arithmetic and against changes of an argument's type."""

import json
import operator
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings, strategies as st

from admission.card.lifecycle import Status
from admission.policy.conditions import Call, Failure
from tests.admission.world import AUTO, OPEN_CONTRACT, TOOLS, World, asks

seeded = settings(derandomize=True, database=None, deadline=None)

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
FAILS = "fails"

# Mostly a few values, so that two sides are often equal.
numbers = st.one_of(
    st.sampled_from([0, 1, 2, 3, -1, 10, *map(Decimal, ["0.1", "0.2", "0.3", "1.0", "2.50", "9.99", "1e1"])]),
    st.sampled_from([2**53, 2**53 + 1, 2**63, 2**64 + 1, 10**30 + 1, Decimal("0.10000000000000000001")]),
    st.decimals(-1000, 1000, places=2),
)
values = st.one_of(numbers, numbers, st.sampled_from(["1", "0.1", "true", "a", ""]), st.booleans(), st.none())
names = st.sampled_from(["args.a", "args.b", "args.c"])
sums = st.recursive(names | numbers, lambda part: st.tuples(st.sampled_from([*ARITHMETIC]), part, part), max_leaves=4)
comparisons = st.one_of(
    st.tuples(st.sampled_from([*COMPARISONS]), sums, sums),
    st.tuples(st.sampled_from(["==", "!="]), names, st.sampled_from([True, False, None, "a", "true"])),
    st.tuples(st.just("in"), names, st.lists(numbers, min_size=1, max_size=3)),
)
conditions = st.recursive(
    comparisons,
    lambda part: st.tuples(st.sampled_from(["&&", "||"]), part, part) | st.tuples(st.just("!"), part),
    max_leaves=3,
)


def written(part):
    match part:
        case tuple(("!", inner)):
            return f"!({written(inner)})"
        case tuple((name, left, right)):
            return f"({written(left)} {name} {written(right)})"
        case list():
            return f"[{', '.join(map(written, part))}]"
        case Decimal():
            return str(part)
    return part if is_name(part) else json.dumps(part)


def is_name(part):
    return isinstance(part, str) and part.startswith("args.")


def worked_out(part, args):
    """By Python's fractions. Raises TypeError or ZeroDivisionError where the condition must fail."""
    if not isinstance(part, tuple):
        value = args[part.removeprefix("args.")] if is_name(part) else part
        return Fraction(value) if type(value) in (int, Decimal) else value
    name, *operands = part
    if name == "!":
        return not worked_out(operands[0], args)
    if name in ("&&", "||", "in"):
        sides = [("==", operands[0], item) for item in operands[1]] if name == "in" else operands
        answers, settling = [expected(side, args) for side in sides], name != "&&"
        if settling not in answers and FAILS in answers:
            raise TypeError
        return settling if settling in answers else not settling
    left, right = (worked_out(each, args) for each in operands)
    if operands[1] is None:
        return COMPARISONS[name](left, None)
    if type(left) is not type(right):
        raise TypeError
    if name in ARITHMETIC and not isinstance(left, Fraction):
        raise Undecided if name == "+" and isinstance(left, str) else TypeError
    if isinstance(left, str) and not {left, right} & {"a", "true", ""}:
        raise Undecided
    return (ARITHMETIC | COMPARISONS)[name](left, right)


class Undecided(Exception):
    """Two arguments are joined or compared as texts, of which arithmetic says nothing."""


def expected(condition, args):
    try:
        return worked_out(condition, args)
    except (TypeError, ZeroDivisionError):
        return FAILS


def answered(condition, args):
    answer = Call(args=args, tool="edit", agent="bot", environment="lab").is_true(written(condition))
    return FAILS if isinstance(answer, Failure) else answer


def arguments(of):
    return st.fixed_dictionaries({"a": of, "b": of, "c": of})


@settings(seeded, max_examples=400)
@given(conditions, arguments(numbers) | arguments(values))
def test_a_condition_agrees_with_exact_arithmetic(condition, args):
    try:
        wanted = expected(condition, args)
    except Undecided:
        return
    assert answered(condition, args) == wanted, written(condition)


def retyped(value):
    """What a lax tool would read as the same value, and null, which it would read as its default."""
    if isinstance(value, bool):
        return [json.dumps(value), int(value), None]
    return [str(value), [value], None, *([bool(value)] if value in (0, 1) else [])]


def demanded(world, args):
    card = world.submit("edit", args)
    return card.state.status, {each.reviewers for each in card.state.requirements.approvals}


def names_null(part):
    return part is None or (isinstance(part, tuple) and any(map(names_null, part)))


def assert_no_easier(world, args, *changes):
    status, asked = demanded(world, args)
    for status_after, asked_after in (demanded(world, changed) for changed in changes):
        if status is Status.BLOCKED:
            assert status_after is Status.BLOCKED
        elif status is Status.REQUIRES_APPROVAL and status_after is not Status.BLOCKED:
            assert status_after is Status.REQUIRES_APPROVAL
            assert asked <= asked_after


@settings(seeded, max_examples=150)
@given(
    # A comparison with null asks about the type itself.
    conditions.filter(lambda condition: not names_null(condition)),
    st.sampled_from(["block", "approval", "auto"]),
    arguments(numbers | numbers | st.booleans()),
    st.data(),
)
def test_no_change_of_type_lifts_a_block_or_drops_a_reviewer(condition, route, args, data):
    assume(answered(condition, args) != FAILS)
    rule = {"name": "it", "route": route, "when": written(condition)}
    rules = {"block": [AUTO, rule], "approval": [AUTO, rule | {"reviewers": "dba"}], "auto": [rule]}[route]
    one_retyped = [args | {name: data.draw(st.sampled_from(retyped(value)))} for name, value in args.items()]
    numbers_as_text = {name: value if isinstance(value, bool) else str(value) for name, value in args.items()}
    assert_no_easier(World(*rules), args, *one_retyped, numbers_as_text)


BY_ACCOUNT = TOOLS | {"edit": {"effect": "reversible_write", "targets": '"account/" + args.a'}}
FORCED = TOOLS | {"edit": [{"effect": "reversible_write"}, {"effect": "external", "when": 'args.a == "1"'}]}


@pytest.mark.parametrize(
    ("rules", "more"),
    [
        ([{"name": "no", "route": "block", "when": '"account/1" in targets'}], {"tools": BY_ACCOUNT}),
        ([asks(reviewers="dba", when='"account/1" in targets')], {"tools": BY_ACCOUNT}),
        ([], {"tools": BY_ACCOUNT, "contract": OPEN_CONTRACT | {"targets": "account/2"}}),
        ([], {"tools": FORCED, "contract": OPEN_CONTRACT | {"effects": ["reversible_write", "unknown"]}}),
    ],
    ids=["a block on a target", "a reviewer for a target", "the contract's targets", "the contract's effects"],
)
def test_nor_does_one_that_fails_an_expression_of_the_catalogue(rules, more):
    world = World(AUTO, *rules, **more)
    assert demanded(world, {"a": "1"})[0] is not Status.AUTO_CANDIDATE
    assert_no_easier(world, {"a": "1"}, {"a": 1})


def test_nor_does_it_pass_a_takeover():
    world = World(asks(), tools=BY_ACCOUNT)
    world.submit("edit", {"a": "1"}).decide("ada", "take_over")
    assert "taken_over" in world.submit("edit", {"a": 1}).codes
