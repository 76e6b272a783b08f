"""A schema that is inferred from calls fits them all, and holds their names and types but none of their data."""

from decimal import Decimal

import pytest
from hypothesis import given, settings, strategies as st

from admission.analysis import inference
from admission.analysis.inference import schema_of
from admission.base import jsontext, limits
from admission.policy.arguments import schemas, validation
from approvals.matrices.text import patching

KEYS = st.sampled_from(["id", "amount", "type", "properties", "on", "null", "-n", "金额", "$ref", "<<", "", "SECRET@x"])
SCALARS = st.sampled_from([None, True, 0, 10**30, Decimal("1.0"), Decimal("1.00000000000000000001"), "SECRET", "5"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))


def fits(args, schema):
    return not validation.faults(args, (schemas.read(schema),))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=4), min_size=1, max_size=5))
def test_every_call_fits_its_schema_as_the_matrix_reads_it_back(calls):
    text = patching.patch("tools:\n  x:\n    note: n\n", {"tools": {"x": {"note": "n", "args": schema_of(calls)}}})
    assert "SECRET" not in text
    assert all(fits(each, patching.load(text)["tools"]["x"]["args"]) for each in calls)


def test_it_has_the_types_the_required_names_and_the_nesting():
    calls = [
        {"order": 7, "amount": 12, "lines": [{"sku": "a", "count": 1}], "note": None, "why": None},
        {"order": 8, "amount": Decimal("12.50"), "lines": [{"sku": "b", "count": 2}], "note": "x", "rush": True},
    ]
    line = {"sku": {"type": "string"}, "count": {"type": "number"}}
    assert schema_of(calls) == {
        "type": "object",
        "required": ["order", "amount", "lines", "note"],
        "properties": {
            "order": {"type": "number"},
            "amount": {"type": "number"},
            "lines": {"type": "array", "items": {"type": "object", "required": ["sku", "count"], "properties": line}},
            "note": {"type": ["string", "null"]},
            "why": {},
            "rush": {"type": "boolean"},
        },
    }


@pytest.mark.parametrize(
    "maps",
    [
        [{"ada@example.com": 1}, {"ada@example.com": 2}],
        [{"cus_Nf3a8": 1, "total": 2}, {"cus_Nf3a8": 2, "total": 3}],
        [{"ada_17": 1}, {"ada_17": 2}],
        [{"notes/ada.txt": "a"}],
        [{"ada": 1, "lin": Decimal("2.5")}],
        [{"ada": 1}, {"lin": 2}, {"ada": 3}],
        [{"currency": "EUR", "ada": 1}, {"currency": "EUR", "lin": 2}],
    ],
)
def test_keys_that_are_data_stay_out(maps):
    calls = [{"shares": each} for each in maps]
    text = jsontext.dumps(schema := schema_of(calls))
    assert not any(word in text for word in ("ada", "lin", "cus_"))
    assert all(fits(each, schema) for each in calls)


def test_arguments_whose_keys_are_data_stay_out():
    calls = [{"mode": "set", name: 1, "4111111111111111": 2} for name in ("ada", "lin", "kim")]
    assert list(schema_of(calls)["properties"]) == ["mode"]


def test_the_values_under_keys_that_are_data_keep_their_type():
    inferred = schema_of([{"stock": {"1001": 4, "1002": 0}}])["properties"]["stock"]
    assert inferred == {"type": "object", "additionalProperties": {"type": "number"}}


def test_a_wide_and_deep_call_gives_a_small_schema():
    value = 1
    for _level in range(4):
        value = dict.fromkeys("abcdefghij", value) | {"text": "x"}
    assert len(list(schemas.parts(schema_of([value])))) <= inference.MOST_PARTS + 1


def test_a_call_with_more_values_than_can_be_checked_still_fits():
    args = {"points": [0] * (limits.SCHEMA_STEPS + 1)}
    assert (schema := schema_of([args]))["properties"] == {"points": {"type": "array"}}
    assert fits(args, schema)
