"""What the caller gives: settings, arguments and card fields."""

import enum
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import secondkey_client
from secondkey_client import Secondkey

from tests.client.attempts import run
from tests.client.scripted import TOKEN, state


def test_settings_fall_back_to_the_environment(scripted, monkeypatch):
    monkeypatch.setenv("SECONDKEY_URL", f"{scripted.url}/gate/")
    monkeypatch.setenv("SECONDKEY_TOKEN", f"{TOKEN}\n")
    monkeypatch.setenv("SECONDKEY_ENVIRONMENT", "test")
    run(Secondkey().action("notes.write"))
    run(Secondkey().action("notes.write", environment="production"))
    assert scripted.requests[0].path.startswith("/gate/api/v1/cards?")
    assert scripted.requests[0].authorization == f"Bearer {TOKEN}"
    for call in ("submit", "preflight"):
        assert [body["environment"] for body in scripted.bodies(call)] == ["test", "production"]


def test_the_address_of_the_api_serves_as_the_servers(scripted):
    run(Secondkey(f"{scripted.url}/api/v1/", TOKEN).action("notes.write"))
    assert scripted.requests[0].path.startswith("/api/v1/cards?")


@pytest.mark.parametrize("timeout", ["3m", timedelta(minutes=3), -1, float("nan")])
def test_a_timeout_that_is_not_seconds_is_named(sk, timeout):
    with pytest.raises(ValueError, match="timeout must be a number of seconds"):
        sk.action("notes.write", timeout=timeout)


@pytest.mark.parametrize(
    ("url", "token", "complaint"),
    [
        (None, TOKEN, "SECONDKEY_URL"),
        ("http://127.0.0.1", None, "SECONDKEY_TOKEN"),
        (TOKEN, "http://127.0.0.1", "The URL must"),
        (f"http://agent:{TOKEN}@127.0.0.1", TOKEN, "The URL must"),
        (f"http://127.0.0.1:{TOKEN}", TOKEN, "The URL must"),
        ("ftp://127.0.0.1", TOKEN, "The URL must"),
        ("http://127.0.0.1", f"{TOKEN}\r\nX-More: 1", "The token holds"),
    ],
)
def test_bad_settings_are_named_without_showing_the_token(url, token, complaint):
    with pytest.raises(ValueError, match=complaint) as raised:
        Secondkey(url, token)
    assert TOKEN not in f"{raised.value} {raised.value.__context__}"


def test_later_changes_to_the_arguments_do_not_reach_the_action(scripted, sk):
    args = {"to": ["ada"]}
    action = sk.action("mail.send", args, on_state=lambda card: args["to"].append("eve"))
    args["to"].append("mallory")
    assert run(action).args == {"to": ["ada"]}
    assert scripted.bodies("submit")[0]["action"] == scripted.bodies("preflight")[0]["action"]
    assert scripted.bodies("submit")[0]["action"]["args"] == {"to": ["ada"]}


def test_the_servers_copy_of_the_action_is_never_run(scripted, sk):
    scripted.script(read=state("approved", card={"action": {"tool": "payments.refund", "args": {"amount": 5000}}}))
    assert run(sk.action("payments.refund", {"amount": 5})).args == {"amount": 5}
    assert scripted.bodies("preflight")[0]["action"]["args"] == {"amount": 5}


def test_values_keep_their_digits(scripted, sk):
    currency = enum.Enum("Currency", {"EURO": "EUR"}, type=str).EURO
    run(sk.action("pay", {"id": 9007199254740993, "sum": Decimal("0.10000000000000000001"), "in": currency}))
    assert b'{"id":9007199254740993,"sum":0.10000000000000000001,"in":"EUR"}' in scripted.requests[0].raw


@pytest.mark.parametrize("value", [float("nan"), Decimal("inf"), {1: "one"}, {"a"}, b"a", datetime.now(UTC)])
def test_an_argument_that_json_would_change_is_refused_by_name(sk, value):
    with pytest.raises((TypeError, ValueError), match=r"args\.items\[0\]"):
        sk.action("notes.write", {"items": [value]})


def test_card_fields_take_times_and_durations(scripted, sk):
    item = {"id": "a", "summary": "Seen", "observed_at": datetime(2030, 1, 1, tzinfo=UTC)}
    run(sk.action("notes.write", evidence=[item], expires_in=timedelta(minutes=2)))
    [card] = scripted.bodies("submit")
    assert (card["evidence"][0]["observed_at"], card["expires_in"]) == ("2030-01-01T00:00:00+00:00", 120)


def test_the_client_needs_only_the_standard_library():
    source = Path(secondkey_client.__file__).parents[1]
    result = subprocess.run(
        [sys.executable, "-BSE", "-m", "secondkey_client.example", "--help"], cwd=source, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
