"""No secret reaches a log, even at the level DEBUG."""

import logging
import secrets
from urllib.parse import urlsplit

import pydantic
import pytest

from approvals.config.logs import Formatter
from tests.support.callers import PASSWORD, Agent
from tests.support.cards import plain_card


def test_no_secret_in_logs(running, agent):
    secret, wrong_token = secrets.token_hex(8), secrets.token_hex(16)
    card_id = agent.submit(plain_card(token=secret))["id"]
    agent.submit(plain_card(token=secret) | {"effect": secret}, expect=400)
    running.ada.decide(card_id, "approve")
    agent.preflight(card_id, action={"tool": "notes.write", "args": {"token": secret}}, expect=409)
    agent.preflight(card_id)
    agent.report(card_id, "failed", detail=secret)
    agent.http.get("/setup/", params={"token": secret})
    running.keep(Agent(running.url, wrong_token)).get("cards", expect=401)

    passwords = [urlsplit(value).password for name, value in running.settings.items() if name.endswith("_URL")]
    key = (running.data_dir / "secret_key").read_text()
    output = running.output
    assert " DEBUG " in output
    for each in filter(None, [secret, agent.token, wrong_token, PASSWORD, key, *passwords]):
        assert each not in output


def test_a_traceback_does_not_quote_the_refused_value():
    with pytest.raises(pydantic.ValidationError) as caught:
        pydantic.TypeAdapter(int).validate_python(token := secrets.token_hex(8) + "x")
    message = f"The row was refused\nDETAIL:  Failing row contains ({token})."

    line = Formatter().format(
        logging.makeLogRecord({"msg": message, "exc_info": (caught.type, caught.value, caught.tb)})
    )

    assert "valid integer" in line
    assert token not in line
