"""An admission on trial runs the action, has no receipt, and is never taken for an approval."""

import json
import secrets

import pytest
from secondkey_client import Secondkey
from secondkey_client.testing import FakeSecondkey

from tests.client.commands.shell import Shell
from tests.support.coding_hosts import CodingHost
from tests.support.process import wait_until


def on_trial(server, environment, length="1h"):
    agent = server.agent(name := f"novice-{secrets.token_hex(3)}", [environment])
    server.command("agent", "trial", name, "--for", length)
    return agent


@pytest.mark.parametrize("is_fake", [False, True])
def test_the_action_runs_with_no_receipt(starter_server, is_fake):
    if is_fake:
        (sk := FakeSecondkey()).will_be_on_trial()
    else:
        sk = Secondkey(starter_server.url, on_trial(starter_server, "coding").token)
    # With code to run before its preflight, the client does not ask to be admitted at submission.
    for options in ({}, {"on_state": lambda state: None}):
        with sk.action("deploy", {"version": secrets.token_hex(3)}, **options) as admitted:
            assert (admitted.on_trial, admitted.receipt) == (True, "")
        assert admitted.state.data["outcome"]["result"] == "succeeded"


def test_a_hook_leaves_the_hosts_own_check_in_force(starter_server, tmp_path):
    agent = on_trial(starter_server, "coding")
    verdict = CodingHost("claude", tmp_path, starter_server.url, agent.token).shell("./deploy on-trial")
    assert (verdict.denial, verdict.skips_own_check) == (None, False)
    assert agent.get("cards")["results"][0]["would_be"]["status"] == "requires_approval"


@pytest.mark.faults
def test_the_commands_run_it_and_speak_of_no_approval(shell_server, tmp_path):
    shell = Shell(shell_server, tmp_path)
    shell.env |= {"SECONDKEY_TOKEN": on_trial(shell_server, "asked").token, "SECONDKEY_ENVIRONMENT": "asked"}
    asked = shell.call("ask", "-", stdin='{"action": {"tool": "deploy"}}')
    state = json.loads(asked.stdout)
    assert (asked.returncode, "receipt" in state, "nobody approved it" in state["message"]) == (0, False, True)
    assert shell.call("report", state["id"], "succeeded").returncode == 0
    ran = shell.call("run", "--sandbox", "full_access", "--", "echo", "ran")
    assert (ran.returncode, ran.stdout, "approv" in ran.stderr) == (0, "ran\n", False)


@pytest.mark.faults
def test_a_running_server_ends_it_by_itself(server):
    on_trial(server, "default", "3s")
    statement = "SELECT type FROM approvals_event WHERE type LIKE 'trial%' ORDER BY id"
    wait_until(lambda: len(server.query(statement)) == 3, "the end of the trial")
    assert [each for (each,) in server.query(statement)] == ["trial_started", "trial_ending", "trial_ended"]
    server.command("audit", "verify")
