"""Plain http is for this machine only. Each refusal comes before any request, so no test here reaches a host."""

import json
import subprocess

import pytest
from secondkey_client import Secondkey, _settings
from secondkey_client._runner.secrets import secret_values
from secondkey_client.receipts import Verifier

from tests.client.scripted import TOKEN
from tests.support.coding_hosts import SCRIPTS

REMOTE = "http://secondkey.invalid:8000"
ADVICE = "add 'http' to SECONDKEY_ALLOW_UNSAFE"


def verifier(url, **options):
    return Verifier(url, environment="production", spend=bool, **options)


@pytest.mark.parametrize(
    "url", [REMOTE, " HTTP://192.0.2.1", "http://[2001:db8::1]", "http://localhost.invalid", "http://127.0.0.1.invalid"]
)
def test_another_machine_is_refused_unless_the_risk_is_taken(url, monkeypatch):
    for make in (lambda: Secondkey(url, TOKEN), lambda: verifier(url), lambda: verifier("https://a", fetch_from=url)):
        for others in ("", "no-fsync", "https"):
            monkeypatch.setenv("SECONDKEY_ALLOW_UNSAFE", others)
            with pytest.raises(ValueError, match=ADVICE):
                make()
        monkeypatch.setenv("SECONDKEY_ALLOW_UNSAFE", "file-modes, HTTP ")
        assert make()


@pytest.mark.parametrize(
    "url", ["http://LocalHost:8000", "http://127.0.0.2", "http://[::1]:80", "http://[::ffff:127.0.0.1]", "https://a"]
)
def test_this_machine_and_https_need_no_setting(url):
    assert Secondkey(url, TOKEN)
    assert verifier(REMOTE, fetch_from=url)


def test_the_argument_overrules_the_variable(monkeypatch):
    assert Secondkey(REMOTE, TOKEN, allow_http=True)
    monkeypatch.setenv("SECONDKEY_ALLOW_UNSAFE", "http")
    with pytest.raises(ValueError, match=ADVICE):
        Secondkey(REMOTE, TOKEN, allow_http=False)


def test_the_settings_file_can_take_the_risk(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (file := _settings.config_file()).parent.mkdir()
    file.touch(0o600)
    file.write_text(f"SECONDKEY_URL={REMOTE}\nSECONDKEY_TOKEN={TOKEN}\n")
    with pytest.raises(ValueError, match=ADVICE):
        _settings.make_client()
    file.write_text(f"{file.read_text()}export SECONDKEY_ALLOW_UNSAFE='http'\n")
    monkeypatch.setenv("SECONDKEY_ALLOW_UNSAFE", "no-fsync")
    assert REMOTE in repr(_settings.make_client())


def test_the_runner_does_not_mask_the_word_http_as_a_secret(monkeypatch):
    monkeypatch.setenv("SECONDKEY_ALLOW_UNSAFE", "http")
    assert b"http" not in secret_values(())


@pytest.mark.parametrize(
    ("argv", "code"),
    [(["ask", "-"], 125), (["report", "c1", "failed"], 125), (["run", "--", "true"], 125), (["hook", "claude"], 0)],
)
def test_each_command_refuses_and_names_the_setting(tmp_path, argv, code):
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/", "tool_name": "Read", "tool_input": {}}
    given = event if "hook" in argv else {"action": {"tool": "deploy"}}
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "SECONDKEY_URL": REMOTE, "SECONDKEY_TOKEN": TOKEN}
    options = {"env": env, "cwd": tmp_path, "capture_output": True, "text": True}
    result = subprocess.run([SCRIPTS / "secondkey-agent", *argv], input=json.dumps(given), **options)
    assert (result.returncode, ADVICE in result.stderr) == (code, True), result.stderr
    assert ('"deny"' in result.stdout) == ("hook" in argv)
