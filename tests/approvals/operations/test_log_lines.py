"""What the formatter makes of a record, in both forms."""

import json
import logging
import secrets

import pydantic
import pytest
from celery import Celery
from django.db import IntegrityError, OperationalError

from approvals.cards import services
from approvals.config import environment
from approvals.config.logs import Formatter
from tests.support.cards import plain_card

MARKER = f"x{secrets.token_hex(8)}"


@pytest.fixture(params=["json", "text"])
def log(request, caplog):
    caplog.handler.setFormatter(Formatter(request.param))
    return caplog


def fail(*_arguments, **_options):
    try:
        pydantic.TypeAdapter(dict[str, int]).validate_python({MARKER: MARKER})
    except pydantic.ValidationError as error:
        raise KeyError(MARKER) from error


def test_a_traceback_keeps_its_places_and_causes_and_quotes_no_value(site, log, monkeypatch):
    monkeypatch.setattr(services, "submit", fail)

    site.agent().submit(plain_card(), expect=500)

    assert all(each in log.text for each in ("int_parsing", "KeyError", "test_log_lines.py:", " in fail"))
    assert MARKER not in log.text


def test_celery_does_not_quote_a_task_s_exception(log):
    with Celery(set_as_current=False, fixups=[]) as app:
        app.task(fail, shared=False).apply()

    assert "raised unexpected: KeyError" in log.text
    assert MARKER not in log.text


def test_django_does_not_quote_a_path(site, log):
    site.anonymous().post("/accounts/login/", headers={"Origin": f"https://{MARKER}.test"})

    assert "Origin checking failed" in log.text
    assert MARKER not in log.text
    assert "/accounts/login/" not in log.text


@pytest.mark.parametrize(
    "told",
    [
        ("Cannot connect to %s", f"redis://:{MARKER}@host/0"),
        ("Cannot connect to %s", f"tgram://{MARKER}/1"),
        (f"Cannot GET /setup/?token={MARKER}",),
        (f"Cannot use Authorization: Bearer {MARKER}",),
        (f"Cannot use skey_{MARKER}",),
        (f"Cannot store\nDETAIL:  Failing row contains (1,\n{MARKER}).",),
        ("Cannot store: %s", IntegrityError(MARKER)),
        ("Cannot store: %s", OperationalError(f"disk full\nCONTEXT:  {MARKER}")),
        ("Cannot open: %r", FileNotFoundError(2, "No such file", MARKER)),
        ("Cannot count to %d", MARKER),
    ],
)
def test_what_a_library_says(log, told):
    record = logging.makeLogRecord({"name": "library", "msg": told[0], "args": told[1:]})

    line = log.handler.format(record)

    assert "Cannot" in line
    assert MARKER not in line


def test_the_secrets_of_the_settings_are_withheld_wherever_they_stand(monkeypatch):
    monkeypatch.setenv("SECONDKEY_REDIS_URL", f"redis://:{MARKER}%2F@host/0")
    monkeypatch.setenv("SECONDKEY_METRICS_TOKEN", token := secrets.token_hex(16))
    environment.read()

    line = Formatter("json", environment.secrets_read()).format(logging.makeLogRecord({"msg": f"{MARKER}/ {token}"}))

    assert json.loads(line)["message"] == "(withheld) (withheld)"


@pytest.mark.parametrize("form", ["json", "text"])
def test_text_cannot_forge_a_line(form):
    text = 'a\n{"level": "ERROR"}\r\x0b\x1b[2K\x85\u2028\ud800'

    # Not through a logger: pytest would keep the surrogate in a report that its workers cannot send.
    record = logging.makeLogRecord({"name": "approvals.test", "msg": "%s", "args": (text,), "fields": {"who": text}})
    line = Formatter(form).format(record)

    assert line.isprintable()
    assert line.count("ERROR") == 2
