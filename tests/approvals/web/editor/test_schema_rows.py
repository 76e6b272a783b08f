"""A tool's argument schema in its form, and in the rows of a condition."""

import pytest

from admission.analysis import validation
from admission.base import jsontext
from tests.approvals.web.editor.using import RULE, YAML, draft, save, send
from tests.approvals.web.reading import visit
from tests.support.shop import MATRIX

TOOL = "/matrix/draft/tool?name=orders.note"
DESCRIBED = """
      type: object
      required: [order, amount]  # Both.
      properties:
        amount: {type: number, exclusiveMinimum: 0.10000000000000000001, description: In euros}  # Never zero.
        size: {type: string, enum: ['5', 'a, b']}
        rush: {type: boolean}"""


def with_schema(schema):
    entry = f"  orders.note:\n    effect: reversible_write\n    args: {schema}\n".replace(" \n", "\n")
    return MATRIX.replace("  orders.note: {effect: reversible_write}\n", entry)


def written(person):
    return jsontext.dumps(validation.read(draft(person)).tools["orders.note"][0].args)


@pytest.fixture
def described(root):
    save(visit(root, YAML), source=with_schema(DESCRIBED))
    return root


def test_rows_write_a_schema(root):
    form = send(visit(root, TOOL), more="properties", property_0="size", type_0="string", allowed_0="5, true")
    bounds = {"lower_is_1": "exclusiveMinimum", "lower_1": "0", "upper_1": "19.99"}
    save(form, property_1="amount", type_1="number", required_1="on", refuses_others="on", **bounds)
    assert written(root) == (
        '{"type":"object","required":["amount"],"properties":{"size":{"type":"string","enum":["5","true"]},'
        '"amount":{"type":"number","exclusiveMinimum":0,"maximum":19.99}},"additionalProperties":false}'
    )
    save(visit(root, TOOL), type_0="integer", allowed_0="5, 6")
    assert '"enum":[5,6]' in written(root)
    save(visit(root, TOOL), property_0="", property_1="", refuses_others=[])
    assert draft(root) == MATRIX


def test_a_changed_row_keeps_the_rest_with_its_comments(described):
    save(visit(described, TOOL), property_1="total", upper_1="500")
    expected = DESCRIBED.replace("amount", "total").replace("euros}", "euros, maximum: 500}")
    assert draft(described) == with_schema(expected)


def test_a_required_argument_is_not_refused_as_another(described):
    save(visit(described, TOOL), refuses_others="on")
    assert '"order":{}' in written(described)


@pytest.mark.parametrize(
    "schema",
    [
        "{properties: {id: {type: string, pattern: '^A'}}}",
        "{properties: {id: {type: [string, 'null']}}}",
        "{properties: {id: {enum: [5, '5', 0.10000000000000000001]}}}",
        "{properties: {id: {type: string, enum: ['', ' a']}}}",
        "{properties: {id: {minimum: 1}, old: false}}",
        "{required: [id], additionalProperties: false}",
        '{properties: {id: {const: "a\\u2028b\\U0001F600"}}}',
    ],
)
def test_a_schema_beyond_the_rows_survives_as_text(root, schema):
    save(visit(root, YAML), source=with_schema(schema))
    form = visit(root, TOOL)
    assert "shown as text" in form["schema"]
    text = form.root.part("id_args")._raw_text()
    save(form, effect="read_only", args=text.replace("{", '{"title": "T",', 1))
    assert draft(root) == with_schema(f"{schema[:-1]}, title: T}}").replace(
        "effect: reversible_write\n", "effect: read_only\n"
    )


def test_the_text_tells_a_number_from_its_digits(root):
    for value in ("5", '"5"', "1", "true"):
        save(visit(root, TOOL), args=f"properties:\r\n  id: {{const: {value}}}")
        assert written(root) == f'{{"properties":{{"id":{{"const":{value}}}}}}}'


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"property_0": "size"}, "already has a row"),
        ({"property_0": "customer.id"}, "inside an object"),
        ({"upper_1": "0.1"}, "No number lies between"),
        ({"allowed_1": "5, five"}, "plain number"),
        ({"args": '{"type": "thing"}'}, "Must be object"),
        ({"args": "[1"}, "line 1: A bracket is opened"),
        ({"args": "{required: [x]}", "upper_1": "9"}, "both the rows and this text"),
    ],
)
def test_a_mistake_is_named_at_its_field(described, typed, cause):
    assert cause in send(visit(described, TOOL), **typed).root.with_class("errorlist")[0].text


def test_a_condition_is_written_in_the_types_of_the_schema(described):
    form = visit(described, f"{RULE}?tool=orders.note")
    offered = {each.attributes["value"]: each.attributes.get("label") for each in form.root.part("offered-arguments")}
    assert (offered["amount"], offered["order"]) == ("amount (a number)", None)

    def condition(argument, operator, value):
        return send(form, headers={"HX-Request": "true"}, argument_0=argument, operator_0=operator, value_0=value)

    assert 'Condition: args.size == "5"' in condition("size", "==", "5")
    assert "Condition: args.amount == 0.10000000000000000001" in condition("amount", "==", '"0.10000000000000000001"')
    assert "plain number" in condition("amount", "==", "five")
    assert "this argument is text" in condition("size", ">", "5")
    assert "this argument is true or false" in condition("rush", "==", "yes")
