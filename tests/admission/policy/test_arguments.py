"""Reading a tool's JSON Schema, checking a call against it, and what it lists."""

import random
from decimal import Decimal
from fractions import Fraction

import pytest

from admission.analysis import validation as matrices
from admission.base import jsontext
from admission.policy.arguments import listed, schemas, validation
from tests.admission.shop import refund, shop
from tests.admission.world import invalid, matrix

DRAFT_4, DRAFT_7 = (f"$schema: 'http://json-schema.org/draft-0{number}/schema#'" for number in (4, 7))
TOO_LARGE = "args is too large to check against its schema within the limit of 200,000 steps."


def read(schema):
    return matrices.read(f"tools:\n  t:\n    args: {schema}").tools["t"][0].args


def faults(schema, args):
    found = validation.faults(args, (read(schema) if isinstance(schema, str) else schemas.read(schema),))
    return [each.message for each in found]


def of_a(schema, value):
    definitions = "$defs: {tenth: {minimum: 0.1}, a b/c: {maximum: 1}}"
    return faults(f"{{properties: {{a: {schema}}}, {definitions}}}", {"a": jsontext.loads(value.encode())})


def test_a_card_that_does_not_fit_is_blocked_with_each_place_and_cause():
    world = shop()
    card = world.submit("orders.refund", {"order": "secret", "amount": -900})
    assert card.status == "blocked"
    assert {(each.code, each.pointer, each.message) for each in card.state.reasons} == {
        ("args_invalid", "/action/args/customer", "args.customer is required."),
        ("args_invalid", "/action/args/amount", "args.amount must be greater than 0."),
    }
    assert refund(world, 12).status == "auto_candidate"


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ("{$ref: '#/$defs/tenth'}", "0.09999999999999999999999", "args.a must be at least 0.1."),
        ("{$ref: '#/$defs/a%20b~1c'}", "1.00000000000000000000001", "args.a must be at most 1."),
        ("{minimum: 50.0}", "49.99999999999999999", "args.a must be at least 50.0."),
        ("{exclusiveMinimum: 0}", "-0.0", "args.a must be greater than 0."),
        ("{const: 0.1}", "0.10000000000000000001", "args.a must be 0.1."),
        ("{const: null}", "0", "args.a must be null."),
        ("{enum: [9007199254740993]}", "9007199254740992.0", "args.a must be one of [9007199254740993]."),
        ("{multipleOf: 1}", "1.00000000000000000001", "args.a must be a multiple of 1."),
        ("{type: integer}", "1.00000000000000000001", "args.a must be of the type integer."),
        ("{type: number}", "true", "args.a must be of the type number."),
        ("{type: [' String', null]}", "1", "args.a must be of the type string / null."),
        ("{anyOf: [{type: string}, {type: null}]}", "1", "args.a must be of the type string / null."),
        ("{anyOf: [{$ref: '#/$defs/tenth'}, {type: null}]}", "0", "args.a must be at least 0.1."),
        ("{oneOf: [{}, {}]}", "1", 'args.a does not meet this part of its schema: {"oneOf":[{},{}]}'),
        ("{uniqueItems: true}", "[1, 1.0]", "args.a must not repeat an item."),
        ("{pattern: ^a$}", '"a\\n"', "args.a must match the pattern ^a$."),
        ("{format: date}", '"2031-02-30"', "args.a must have the format date."),
        ("{items: {required: [n]}}", '[{"n": 1}, {}]', "args.a[1].n is required."),
        ("{additionalProperties: false}", '{"x": 1}', "args.a.x is not an argument that this tool takes."),
        ("{additionalProperties: {type: string}}", '{"007": 1}', "args.a.007 must be of the type string."),
        ("{properties: {'007': {maximum: 0}}}", '{"007": 1}', "args.a.007 must be at most 0."),
        ("{properties: {'': {items: {maximum: 0}}}}", '{"": [1]}', "args.a.[0] must be at most 0."),
        (
            "{propertyNames: {maxLength: 1}}",
            '{"long": 1}',
            'args.a does not meet this part of its schema: {"propertyNames":{"maxLength":1}}',
        ),
    ],
)
def test_one_fault(schema, value, message):
    assert of_a(schema, value) == [message]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ("{type: integer}", "1.0"),
        ("{multipleOf: 0.01}", "19.99"),
        ("{multipleOf: 0.01}", "0e999999999"),
        ("{multipleOf: 2}", "true"),
        ("{uniqueItems: true}", "[0.1, 0.10000000000000000001, 1, true]"),
        ("{enum: [no, 1:30]}", '"no"'),
    ],
)
def test_a_value_that_fits(schema, value):
    assert of_a(schema, value) == []


def test_numbers_are_compared_exactly():
    dice = random.Random(1)
    tests = {
        "minimum": lambda value, bound: value >= bound,
        "exclusiveMinimum": lambda value, bound: value > bound,
        "maximum": lambda value, bound: value <= bound,
        "exclusiveMaximum": lambda value, bound: value < bound,
        "const": lambda value, bound: value == bound,
        "enum": lambda value, bound: value == bound,
        "multipleOf": lambda value, bound: value % bound == 0,
    }
    bounds = ["1", "3", "0.01", "0.1", "2.5", "50.0", "9007199254740993", "1e22", "0.30000000000000000001"]
    for keyword, holds in tests.items():
        for bound in (jsontext.loads(each.encode()) for each in bounds):
            schema = schemas.read({"properties": {"a": {keyword: [bound] if keyword == "enum" else bound}}})
            for _ in range(15):
                nudge = dice.choice([-1, 0, 1]) * Fraction(1, 10 ** dice.choice([0, 3, 17, 25]))
                exact = Fraction(bound) * dice.choice([1, 1, 1, 7, -1]) + nudge
                value = (
                    int(exact) if exact.denominator == 1 and dice.random() < 0.5 else Decimal(f"{exact * 10**30}e-30")
                )
                fits = not validation.faults({"a": value}, (schema,))
                assert fits == holds(exact, Fraction(bound)), (keyword, bound, value)


def test_an_older_draft_is_read_as_that_draft():
    schema = f"{{{DRAFT_4}, properties: {{a: {{minimum: 0, exclusiveMinimum: true}}}}}}"
    assert faults(schema, {"a": 0}) == ["args.a must be greater than 0."]


def test_no_more_than_twenty_faults_are_named():
    found = faults("{properties: {a: {items: {type: string}}}}", {"a": list(range(30))})
    assert found[19:] == ["args.a[19] must be of the type string.", "args has more faults than are listed here."]


@pytest.mark.parametrize(
    ("schema", "place", "cause"),
    [
        ("{properties: {a: {exclusiveMinimun: 0}}}", "/properties/a/exclusiveMinimun", "'exclusiveMinimum'"),
        ("{additional_properties: false}", "/additional_properties", "'additionalProperties'"),
        ("{type: }", "/type", "always an object"),
        ("{Required: [a]}", "/Required", "'required'"),
        ("{properties: {a: {type: float}}}", "/properties/a/type", "number"),
        ("{properties: {a: {minimum: '5'}}}", "/properties/a/minimum", '"number"'),
        ("{properties: {a: {multipleOf: 0}}}", "/properties/a/multipleOf", "not valid JSON Schema"),
        ("{properties: {a: {required: true}}}", "/properties/a/required", '"array"'),
        ("{properties: {a: {pattern: '(?=a)'}}}", "/properties/a/pattern", "looks ahead"),
        ("{$ref: 'https://example.invalid/schema'}", "/$ref", "same schema"),
        ("{$ref: 'other.json#/$defs/a', $defs: {a: {}}}", "/$ref", "same schema"),
        ("{$ref: '#/$defs/missing'}", "/$ref", "same schema"),
        ("{$ref: '#/default', default: {$ref: 'other.json'}}", "/$ref", "same schema"),
        ("{$ref: '#/allOf/1', allOf: [{}]}", "/$ref", "same schema"),
        ("{items: {$id: 'urn:other'}}", "/items/$id", "not supported"),
        (f"{{{DRAFT_4}, items: {{id: 'urn:other'}}}}", "/items/id", "not supported"),
        ("{$schema: 'urn:mine'}", "", "not valid JSON Schema"),
        ("{allOf: [{$ref: '#'}]}", "", "circle"),
        (f"{{{DRAFT_7}, unevaluatedProperties: false}}", "/unevaluatedProperties", "nothing in draft-07"),
        (f"{{{DRAFT_7}, $defs: {{a: {{format: []}}}}}}", "/$defs/a/format", '"string"'),
    ],
)
def test_a_schema_that_is_refused(schema, place, cause):
    with invalid(f"/tools/t/0/args{place}", cause) as caught:
        read(schema)
    assert caught.value.errors[0].line in (2, 3)


def levels(count, holding):
    """A schema whose parts each refer to the next one, in the way that `holding` writes it."""
    parts = {str(at): holding({"$ref": f"#/$defs/{at + 1}"}) for at in range(count)}
    return {"$ref": "#/$defs/0", "$defs": parts | {str(count): {"type": "string"}}}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [(levels(14, lambda to: {"allOf": [to, to]}), "5000 parts"), (levels(2000, lambda to: to), "32 levels")],
    ids=["doubling", "long"],
)
def test_references_cannot_multiply_without_end(schema, cause):
    with pytest.raises(ValueError, match=cause):
        schemas.read(schema)


def nested(depth, value):
    return {"a": nested(depth - 1, value)} if depth else value


@pytest.mark.parametrize(
    ("schema", "args"),
    [
        ({"allOf": [{"properties": {"a": {"$ref": "#"}}}] * 2}, nested(30, 1)),
        ({"properties": {"a": {"items": {"enum": list(range(1000))}}}}, {"a": [1] * 300}),
        ({"properties": {"a": {"items": {"required": list("abcdefghij")}}}}, {"a": [{}] * 20_000}),
        ({"properties": {"a": {"pattern": "[a-z]{1,2000}x"}}}, {"a": "a" * 100_000}),
        ({"propertyNames": {"pattern": "(ab{9}){1,200}x"}}, {"a" * 100_000: 1}),
    ],
    ids=["doubling", "enum", "required", "pattern", "names"],
)
def test_a_call_that_would_take_too_long_to_check_is_blocked(schema, args):
    assert faults(schema, args) == [TOO_LARGE]


def test_large_ordinary_calls_are_checked():
    row = {"required": ["n"], "properties": {"n": {"type": "integer", "minimum": 0}, "name": {"maxLength": 9}}}
    schema = {"properties": {"rows": {"items": row}, "text": {"pattern": "^[^<]*$"}}}
    args = {"rows": [{"n": 1, "name": "a"}] * 20_000, "text": "a" * 500_000}
    assert faults(schema, args) == []
    assert faults(schema, args | {"text": "<"}) == [
        "args.text must match the pattern ^[^<]*$.",
        "args does not fit its schema, and is too large for every fault to be listed.",
    ]


def test_a_large_value_is_not_copied_into_a_fault_at_each_level():
    found = faults({"required": ["b"], "properties": {"a": {"$ref": "#"}}}, nested(25, {"b": [0] * 20_000}))
    assert len(found) == 2


def test_what_the_schemas_of_some_tools_list():
    pay = {"required": ["order"], "allOf": [{"$ref": "#/$defs/paid"}], "not": {"required": ["never"]}}
    paid = {
        "amount": {"anyOf": [{"type": "number"}, {"const": None}]},
        "old": False,
        "parent": {"$ref": "#/$defs/paid"},
    }
    tools = {
        "shop.pay": {"args": pay | {"$defs": {"paid": {"type": "object", "properties": paid}}}},
        "shop.*": {"args": {"properties": {"shop": {"enum": ["a", 1]}}}},
        "mail": {"args": {"properties": {"to": {"type": "string"}}}},
    }
    found = matrix(tools=tools)
    top = {path[0]: types for path, types in listed.properties(found, ["shop.pay"]).items() if len(path) == 1}
    assert top == {
        "order": listed.ANY_TYPE,
        "amount": {"number", "null"},
        "parent": {"object"},
        "shop": {"string", "integer"},
    }
    assert max(map(len, listed.properties(found, ["shop.*"]))) == 2
    assert ("to",) in listed.properties(found, None)
    assert listed.properties(found, ["other"]) == {}


def test_references_cannot_list_places_without_end():
    found = matrix(tools={"t": {"args": levels(40, lambda to: {"properties": {"a": to, "b": to}})}})
    assert len(listed.properties(found, ["t"])) == listed.MOST_PATHS
