"""Typed questions over the API: what may be asked, what answers them, and where the answer goes."""

import json
from datetime import date
from decimal import Decimal
from enum import Enum

from pydantic import BaseModel, Field

from approvals.cards import erasure
from approvals.models import Card, Event
from tests.support.shop import MATRIX

PAIRS = MATRIX + "  - {name: pairs, environments: production, route: approval, reviewers: finance, count: 2}\n"


class Way(Enum):
    POST = "post"
    COURIER = "courier"


class Step(BaseModel):
    name: str = Field(pattern=r"^\(?a\p{L}{1,40}$")
    after: "Step | None" = None


class Plan(BaseModel):
    amount: Decimal = Field(gt=0)
    way: Way = Way.POST
    on: date | None = None
    steps: list[Step] = []


def question(schema):
    return {"kind": "question", "environment": "production", "question": "How much?", "schema": schema}


def faults(problem):
    return [(each["pointer"], each["detail"]) for each in problem["errors"]]


def test_values_that_look_empty_are_answers(shop):
    for value in (False, 0, "", None, [], {}):
        card_id = shop.waiting(question({}))
        assert faults(shop.ada.decide(card_id, "answer", expect=400)) == [("/value", "This field is required.")]
        shop.ada.decide(card_id, "answer", value=value)
        state = shop.bot.read(card_id)
        assert json.dumps(state["answer"]) == json.dumps({"decision": "answer", "by": "ada", "value": value})
        assert (state["status"], state["next"]) == ("answered", "stop")
    assert shop.bot.preflight(card_id, action={"tool": "question"}, expect=409)["code"] == "not_approved"


def test_each_fault_of_an_answer_is_named(shop):
    card_id = shop.waiting(question(Plan.model_json_schema() | {"additionalProperties": False}))
    value = {"amount": 0, "way": "pigeon", "on": "2030-02-30", "steps": [{}], "tip": 1}
    assert dict(faults(shop.ada.decide(card_id, "answer", value=value, expect=400))) == {
        "/value/amount": "value.amount must be greater than 0.0.",
        "/value/way": 'value.way must be one of ["post","courier"].',
        "/value/on": "value.on must have the format date.",
        "/value/steps/0/name": "value.steps[0].name is required.",
        "/value/tip": "value.tip is not something that the question asks for.",
    }
    assert "limit" in shop.ada.decide(card_id, "answer", value="x" * 70_000, expect=400)["errors"][0]["detail"]
    assert shop.ada.decide(card_id, "accept", expect=409)["code"] == "wrong_kind"
    assert shop.ada.decide(shop.waiting(), "answer", value=1, expect=409)["code"] == "wrong_kind"
    assert shop.bot.read(card_id)["decisions"] == []


def test_a_quorum_agrees_on_one_value_and_erasure_leaves_none(shop):
    shop.site.apply_matrix(PAIRS)
    fay, gus = (shop.site.person(name, ["finance"]) for name in ("fay", "gus"))
    card_id = shop.waiting(question({"type": "object"}))
    fay.decide(card_id, "answer", value={"code": "kumquat", "ok": 1})
    split = gus.decide(card_id, "answer", value={"code": "kumquat", "ok": True})
    assert (split["answer"], split["approvals_needed"][0]["have"]) == (None, 1)
    state = gus.decide(card_id, "answer", value={"ok": 1.0, "code": "kumquat"})
    assert state["answer"]["value"] == state["decisions"][0]["value"] == {"code": "kumquat", "ok": 1}
    stored = [state["message"], state["reasons"], Card.objects.get().state_text, *Event.objects.values_list("data")]
    assert "kumquat" not in str(stored)

    marks = [vote.option for vote in Card.objects.get().state.votes]
    erasure.erase(card_id, None, "It held a code")
    state = shop.bot.read(card_id)
    assert (state["answer"], "kumquat" in str(state)) == ({"decision": "answer", "by": "gus", "erased": True}, False)
    assert (marks[0] in Card.objects.get().state_text, state["approvals_needed"][0]["have"]) == (False, 2)


def test_a_new_schema_voids_the_answers_and_is_another_card_for_a_key(shop):
    shop.site.apply_matrix(PAIRS)
    card_id = shop.waiting(question({"type": "number"}) | {"key": "one"})
    shop.site.person("fay", ["finance"]).decide(card_id, "answer", value=1)
    assert shop.bot.submit(question({"type": "string"}) | {"key": "one"}, expect=409)["differs"] == ["schema"]
    assert faults(shop.bot.revise(card_id, question({"enum": []}), expect=400))[0][0] == "/schema/enum"
    assert shop.bot.revise(card_id, question({"type": "string"}))["approvals_needed"][0]["have"] == 0


def test_what_cannot_be_answered_is_refused_with_its_place(shop):
    endless = {"type": "object", "properties": {"next": {"$ref": "#"}}, "required": ["next"]}
    doubling = {f"d{at}": {"allOf": [{"$ref": f"#/$defs/d{at + 1}"}] * 2} for at in range(14)} | {"d14": {}}
    for schema, pointer, cause in [
        (None, "/schema", "required"),
        ({"$ref": "other.json"}, "/schema/$ref", "this same schema"),
        ({"$ref": "#"}, "/schema", "circle"),
        ({"$ref": "#/$defs/d0", "$defs": doubling}, "/schema", "limit"),
        ({"type": "text"}, "/schema/type", "Must be"),
        ({"properties": {"a": {"minimun": 1}}}, "/schema/properties/a/minimun", "minimum"),
        ({"pattern": "((a{100}){100}){100}"}, "/schema/pattern", "repeats too much"),
        ({"pattern": r"(?i)\p{Any}"}, "/schema/pattern", "flag"),
        ({"anyOf": [{"pattern": "a" * 1001}] * 2}, "/schema/anyOf/1/pattern", "together"),
        ({"pattern": "(?=a)"}, "/schema/pattern", "looks ahead"),
        ({"anyOf": [{"pattern": "a"}] * 21}, "/schema/anyOf/20/pattern", "20 patterns"),
        ({"description": "x" * 70_000}, "/schema", "bytes"),
        ({"enum": list(range(2001))}, "/schema", "2000 values"),
        ({"type": "string", "enum": [1, 2]}, "/schema/enum", "no value of its type"),
        ({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}, "/schema", "no number"),
        ({"type": "string", "minLength": 5, "maxLength": 4}, "/schema/minLength", "No answer"),
        ({"type": "object", "required": ["a"], "additionalProperties": False}, "/schema/required/0", "not allow"),
        (endless, "/schema", "without end"),
    ]:
        [(place, detail)] = faults(shop.bot.submit(question(schema), expect=400))
        assert (place, cause in detail) == (pointer, True), detail
    assert faults(shop.bot.submit({"action": {"tool": "a"}, "schema": {}}, expect=400))[0][0] == "/schema"
    assert not Card.objects.exists()
