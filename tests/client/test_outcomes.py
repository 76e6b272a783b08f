import subprocess
from urllib.error import URLError

import pytest
from secondkey_client import NotReported

from tests.client.attempts import run
from tests.client.scripted import drop, reply


def wrapping(cause):
    error = RuntimeError("The library's own error")
    error.__cause__ = cause
    return error


def end_with(sk, error, stated=None):
    def act():
        with sk.action("notes.write") as admitted:
            if stated:
                admitted.set_outcome(stated)
            raise error

    with pytest.raises(type(error)) as raised:
        act()
    assert raised.value is error


@pytest.mark.parametrize(
    ("error", "result"),
    [
        (ValueError("https://user:hunter2@example.invalid"), "failed"),
        (StopIteration(), "failed"),
        (wrapping(ConnectionRefusedError()), "failed"),
        (URLError("no such host"), "failed"),
        (TimeoutError(), "unknown"),
        (subprocess.TimeoutExpired("git push", 1), "unknown"),
        (wrapping(ConnectionResetError()), "unknown"),
        (ExceptionGroup("Two calls", [ValueError(), TimeoutError()]), "unknown"),
        (KeyboardInterrupt(), "unknown"),
        (SystemExit(0), "unknown"),
    ],
)
def test_an_exception_is_reported_by_its_type_and_raised_again(scripted, sk, error, result):
    end_with(sk, error)
    [outcome] = scripted.bodies("outcome")
    assert (outcome["result"], outcome["detail"]) == (result, f"The action raised {type(error).__name__}.")


@pytest.mark.parametrize(("stated", "result"), [("succeeded", "failed"), ("unknown", "unknown")])
def test_an_exception_overrides_only_a_stated_success(scripted, sk, stated, result):
    end_with(sk, ValueError(), stated)
    assert [body["result"] for body in scripted.bodies("outcome")] == [result]


def test_a_stated_outcome_is_made_fit_to_store(scripted, sk):
    with sk.action("notes.write") as admitted:
        admitted.set_outcome("failed", "\x00\udcff" + "x" * 20_000, exit_code=3)
    [outcome] = scripted.bodies("outcome")
    assert (outcome["result"], outcome["exit_code"], outcome["truncated"]) == ("failed", 3, True)
    assert outcome["detail"] == "??" + "x" * 9_998


@pytest.mark.parametrize("fault", [drop, reply("", 401), reply("<html>")])
def test_a_failure_to_report_does_not_hide_the_bodys_exception(scripted, sk, caplog, fault):
    scripted.script(outcome=fault)
    end_with(sk, ValueError("Disk full"))
    assert "did not record" in caplog.text


def test_a_success_that_cannot_be_reported_says_not_to_run_again(scripted, sk):
    scripted.script(outcome=drop)
    with pytest.raises(NotReported, match=r"'succeeded'.*Do not run it again"):
        run(sk.action("notes.write"))
