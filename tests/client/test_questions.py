"""`ask`, against a real server and against the fake."""

import asyncio
from decimal import Decimal

import pytest
from secondkey_client import Expired, Refused, Rejected, Secondkey, SecondkeyError
from secondkey_client.testing import FakeSecondkey


def test_ask_returns_the_value(starter_server):
    ada, sk = starter_server.person("ada"), Secondkey(starter_server.url, starter_server.agent("asker").token)

    def deciding(fields):
        def send(card):
            if card.status == "requires_approval":
                body = f'{{"digest": "{card.data["digest"]}", {fields}}}'
                ada.http.post(
                    f"/api/v1/cards/{card.id}/decisions", content=body, headers={"X-CSRFToken": ada._csrf_token()}
                ).raise_for_status()

        return send

    def answering(value):
        return deciding(f'"decision": "answer", "value": {value}')

    digits = "0.10000000000000000001"
    assert sk.ask("How much?", {"type": "number"}, on_state=answering(digits), title="Refund") == Decimal(digits)
    assert asyncio.run(sk.aask("Go on?", {"type": "boolean"}, on_state=answering("false"))) is False
    assert sk.ask("Until when?", {"type": ["string", "null"], "default": None}, on_state=answering("null")) is None
    with pytest.raises(Rejected, match="rejected the question"):
        sk.ask("Your PIN?", {"type": "string"}, on_state=deciding('"decision": "reject", "reason": "No"'))
    with pytest.raises(SecondkeyError, match="/schema/enum"):
        sk.ask("Which?", {"enum": []})


def test_the_fake_answers_only_as_it_was_told():
    sk = FakeSecondkey()
    sk.will_approve()
    with pytest.raises(Expired):
        sk.ask("How many?", {"type": "integer"})
    sk.will_answer(0)
    assert sk.ask("How many?", {"type": "integer"}) == 0
    sk.will_answer(None)
    assert asyncio.run(sk.aask("How many?", {})) is None
    sk.will_reject("question")
    with pytest.raises(Refused):
        sk.ask("How many?", {})
