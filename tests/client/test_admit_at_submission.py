"""An action that needs nobody is submitted and admitted in one request, against a real server and a scripted one."""

import asyncio
import json
import secrets
import subprocess

import pytest
import secondkey_client as client
from secondkey_client import Secondkey
from secondkey_client._protocol.steps import NoReply, Send
from secondkey_client.testing import FakeSecondkey

from tests.client.attempts import refusal, run
from tests.client.scripted import TOKEN, admit, drop, reply, state
from tests.support.coding_hosts import SCRIPTS


class Network:
    """Stands between a client and its transport. Each of `faults` handles one request that names an attempt."""

    def __init__(self, sk):
        self.deliver, sk._transport = sk._transport.send, self
        self.calls, self.faults = [], []

    def send(self, request):
        path, _, query = request.path.partition("?")
        self.calls.append("admit" if query.startswith("admit=") else path.rpartition("/")[2])
        return (self.faults.pop(0) if self.faults and self.calls[-1] == "admit" else self.deliver)(request)

    async def asend(self, request):
        return self.send(request)

    def lose_reply(self, error=None, then=lambda: None):
        def fault(request):
            self.deliver(request)
            then()
            if error:
                raise error
            return NoReply("the reply was lost")

        self.faults.append(fault)


@pytest.fixture
def name():
    return f"reader-{secrets.token_hex(3)}"


@pytest.fixture
def robot(starter_server, name):
    return starter_server.agent(name, ["dry-run"])


@pytest.fixture
def reader(starter_server, robot, sleeps):
    return Secondkey(starter_server.url, robot.token)


@pytest.fixture
def network(reader):
    return Network(reader)


def endings(robot):
    return [(each["status"], each["outcome"] and each["outcome"]["result"]) for each in robot.get("cards")["results"]]


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({}, ["admit", "outcome"]),
        ({"pick_up": True}, ["cards", "admit", "outcome"]),
        ({"read_evidence": list}, ["cards", "preflight", "outcome"]),
        ({"on_state": bool}, ["cards", "preflight", "outcome"]),
    ],
)
def test_one_request_admits_unless_the_callers_code_runs_in_between(reader, network, robot, options, calls):
    assert run(reader.action("repo.read", **options)).receipt
    assert (network.calls, endings(robot)) == (calls, [("admitted", "succeeded")])


def test_submitting_admits_nothing_and_a_later_call_sends_a_preflight(reader, network):
    assert reader.action("repo.read", key="job").submit().status == "auto_candidate"
    run(reader.action("repo.read", key="job"))
    assert network.calls == ["cards", "admit", "preflight", "outcome"]


def test_a_lost_reply_is_replayed(reader, network, robot):
    network.lose_reply()
    assert reader.action("repo.read").admit().state.data["replayed"]
    assert endings(robot) == [("admitted", None)]


def test_another_call_with_the_key_neither_runs_nor_reports(reader, robot):
    reader.action("repo.read", key="job").admit()
    refusal(reader.action("repo.read", key="job"), client.AlreadyAdmitted)
    assert endings(robot) == [("admitted", None)]


def test_a_pause_refuses_the_replay(starter_server, reader, network, robot, name):
    network.lose_reply(then=lambda: starter_server.command("pause", f"--agent={name}", "--reason=Incident"))
    assert "Incident" in str(refusal(reader.action("repo.read"), client.Paused))
    assert endings(robot) == [("admitted", "not_executed")]


@pytest.mark.parametrize("options", [{}, {"key": "job"}, {"key": "job", "keep_open": True}, {"pick_up": True}])
def test_an_admission_that_ctrl_c_cut_off_is_reported_as_not_executed(reader, network, robot, options):
    network.lose_reply(KeyboardInterrupt)
    refusal(reader.action("repo.read", **options), KeyboardInterrupt)
    assert endings(robot) == [("admitted", "not_executed")]


def test_an_admission_that_a_cancellation_cut_off_is_reported_as_not_executed(reader, network, robot):
    network.lose_reply(asyncio.CancelledError)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(reader.action("repo.read").aadmit())
    assert endings(robot) == [("admitted", "not_executed")]


@pytest.mark.parametrize(
    ("options", "status"), [({}, "withdrawn"), ({"key": "job", "keep_open": True}, "auto_candidate")]
)
def test_a_request_that_arrives_after_the_call_gave_up_admits_nothing(reader, network, robot, options, status):
    delayed = []

    def delay(request):
        delayed.append(request)
        raise KeyboardInterrupt

    network.faults.append(delay)
    refusal(reader.action("repo.read", **options), KeyboardInterrupt)
    assert json.loads(network.deliver(*delayed).body)["allowed"] is False
    assert endings(robot) == [(status, None)]


def test_the_fake_answers_repeats_as_the_server_does(reader):
    def answers(sk):
        for key, query in [("a", "?admit=1"), ("a", "?admit=1"), ("a", "?admit=2"), ("b", ""), ("b", "?admit=1")]:
            card = {"key": key, "action": {"tool": "repo.read", "args": {}}, "evidence": []}
            answer = sk._transport.send(Send(f"cards{query}", json.dumps(card).encode(), 30))
            data = json.loads(answer.body)
            yield answer.status, data["next"], "receipt" in data, *map(data.get, ("allowed", "replayed", "code"))

    fake = FakeSecondkey()
    fake.will_approve()
    assert list(answers(fake)) == list(answers(reader))


@pytest.mark.parametrize(
    "answer",
    [admit(admission={"attempt": "another"}), admit(admission=None), admit(status="approved"), admit(revision=2)],
)
def test_a_yes_to_anything_else_is_a_bad_reply(scripted, sk, answer):
    scripted.script(submit=[answer, drop])
    assert refusal(sk.action("repo.read"), client.Unavailable).code == "bad_reply"


@pytest.mark.parametrize("allowed", ["true", 1, None, False])
def test_an_admission_without_an_exact_yes_is_given_back(scripted, sk, allowed):
    scripted.script(submit=admit(allowed=allowed, code="policy_changed"))
    refusal(sk.action("repo.read"), client.AlreadyAdmitted)
    assert [body["result"] for body in scripted.bodies("outcome")] == ["not_executed"]


@pytest.mark.parametrize(
    ("command", "calls"),
    [
        ("ask card.json", ["find", "submit"]),
        ("run --sandbox full_access -- true", ["find", "submit", "outcome"]),
        ("run --sandbox full_access --watch card.json -- true", ["find", "submit", "preflight", "outcome"]),
    ],
)
def test_a_command_sends_a_preflight_only_to_check_watched_files(scripted, tmp_path, command, calls):
    def submit(handler):
        (admit(http_status=201) if handler.seen.attempt else reply(state("auto_candidate")))(handler)

    scripted.script(find={"results": []}, submit=submit)
    (tmp_path / "card.json").write_text('{"action": {"tool": "repo.read"}}')
    env = {"HOME": tmp_path, "PATH": "/usr/bin:/bin", "SECONDKEY_URL": scripted.url, "SECONDKEY_TOKEN": TOKEN}
    subprocess.run([SCRIPTS / "secondkey-agent", *command.split()], env=env, cwd=tmp_path, input=b"", check=True)
    assert scripted.calls == calls


def test_an_older_server_is_named_and_gets_no_card(scripted, sk):
    scripted.script(submit=reply({"code": "invalid", "errors": [{"pointer": "/admit", "detail": "Unknown."}]}, 400))
    assert "upgrade the server first" in str(refusal(sk.action("repo.read"), client.InvalidRequest))
    assert scripted.calls == ["submit"]
