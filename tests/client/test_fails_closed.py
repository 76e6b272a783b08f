"""Whatever goes wrong before the admission, the body does not run."""

import logging
import traceback

import pytest
from secondkey_client import Refused, Secondkey, SecondkeyError, Unauthorized, Unavailable
from secondkey_client._protocol import api

from tests.client.attempts import refusal, run
from tests.client.scripted import TOKEN, ScriptedServer, admit, drop, hang, refuse, reply, state, trickle

FAULTS = {
    "dropped": drop,
    "401": reply({"code": "not_authenticated"}, 401),
    "403 page": reply("<h1>Forbidden</h1>", 403),
    "404": reply({"code": "not_found"}, 404),
    "500": reply("Server error", 500),
    "500 that says allowed": reply(state("admitted", allowed=True), 500),
    "html": reply("<html>Sign in to the Wi-Fi</html>"),
    "empty": reply(""),
    "cut short": reply(state("approved"), Content_Length=99999),
    "not http": lambda handler: handler.wfile.write(b"SSH-2.0\r\n"),
    "a list": reply([state("approved")]),
    "bottomless": reply("[" * 100_000),
    "only allowed": reply({"allowed": True}),
    "wrong type": reply(state("approved", digest=None)),
    "wrong nested type": reply(state("approved", evidence=["fresh"])),
    "time without a zone": reply(state("approved", now="2030-01-01T00:00:00")),
}


@pytest.mark.parametrize("call", ["submit", "read", "preflight"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_reply_keeps_the_body_from_running(scripted, sleeps, call, fault):
    scripted.script(**{call: FAULTS[fault]})
    error = refusal(Secondkey(scripted.url, TOKEN, retry_for=1).action("notes.write"), SecondkeyError)
    assert call in scripted.calls
    assert isinstance(error, Unauthorized) == (fault == "401")


@pytest.mark.parametrize("fault", [hang, trickle])
@pytest.mark.parametrize("call", ["submit", "preflight"])
def test_a_reply_that_never_ends_is_given_up(scripted, call, fault):
    scripted.script(**{call: fault})
    refusal(Secondkey(scripted.url, TOKEN, request_timeout=0.2, retry_for=0).action("notes.write"), Unavailable)


def test_a_hang_during_the_wait_is_given_up(scripted, monkeypatch):
    monkeypatch.setattr(api, "MAX_WAIT", 1)
    scripted.script(read=hang)
    refusal(Secondkey(scripted.url, TOKEN, request_timeout=0.2, retry_for=0).action("notes.write"), Unavailable)
    assert "preflight" not in scripted.calls


def test_the_callers_timeout_also_ends_an_outage(scripted, sleeps):
    scripted.script(read=reply("", 502))
    refusal(Secondkey(scripted.url, TOKEN, retry_for=3600).action("notes.write", timeout=20), Unavailable)
    assert sum(sleeps) <= 20


@pytest.mark.parametrize(
    "answer",
    [
        *(admit(allowed=value) for value in ("true", 1, [True], None, False)),
        admit(admission={"attempt": "another"}),
        admit(admission=None),
        admit(id="c2"),
        admit(digest="d2"),
        admit(status="approved"),
        admit(http_status=201),
        admit(http_status=409),
    ],
)
def test_only_an_exact_yes_to_this_attempt_admits(scripted, sk, answer):
    scripted.script(preflight=answer)
    assert refusal(sk.action("notes.write"), Unavailable).code == "bad_reply"


@pytest.mark.parametrize("card", [state("admitted", allowed=True), state("blessed", next="run")])
def test_a_wait_cannot_admit(scripted, sk, card):
    scripted.script(read=card)
    refusal(sk.action("notes.write"), Refused)


def test_an_unknown_preflight_refusal_is_not_tried_again(scripted, sk):
    scripted.script(preflight=refuse("something_new", state("approved")))
    assert refusal(sk.action("notes.write"), Refused).code == "something_new"
    assert scripted.calls.count("preflight") == 1


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(scripted, sk, status):
    with ScriptedServer() as elsewhere:
        scripted.script(submit=reply("", status, Location=f"{elsewhere.url}/api/v1/cards"))
        assert "redirect" in str(refusal(sk.action("notes.write"), Unavailable))
        assert elsewhere.requests == []


@pytest.mark.parametrize(
    "echo",
    [
        reply({"code": "bad", "detail": f"Bearer {TOKEN}"}, 400),
        reply({"detail": f"Bearer {TOKEN}"}, 500),
        state("rejected", message=TOKEN),
        lambda handler: handler.wfile.write(f"{'x' * 170} Bearer {TOKEN}\r\n".encode()),
    ],
)
def test_the_token_is_in_no_repr_log_or_exception(scripted, sk, caplog, echo):
    caplog.set_level(logging.DEBUG)
    scripted.script(submit=echo)
    error = refusal(sk.action("notes.write"), SecondkeyError)
    assert scripted.requests[0].authorization == f"Bearer {TOKEN}"
    assert TOKEN[:6] not in f"{sk!r} {vars(sk)} {vars(error)} {traceback.format_exception(error)} {caplog.text}"


def test_an_action_cannot_be_entered_twice(scripted, sk):
    action = sk.action("notes.write")
    run(action)
    refusal(action, RuntimeError)
    assert scripted.calls.count("preflight") == 1
