"""`ask`, `revise`, `report` and `observe`, against a real server."""

import json
import os
import signal
from decimal import Decimal

import pytest
from secondkey_client import _settings
from secondkey_client._cli.card_file import read_card

from tests.approvals.web.desk import CHOICE
from tests.client.commands.shell import Shell, awaited_card, first_snippet, offered_command
from tests.support.cards import plain_card
from tests.support.reviewing import reviewing

slow = pytest.mark.faults


@pytest.fixture(scope="module")
def ada(shell_server):
    return shell_server.person("ada")


@pytest.fixture
def shell(shell_server, ada, tmp_path):
    return Shell(shell_server, tmp_path)


def ask(shell, card):
    return shell.call("ask", "-", stdin=json.dumps(card))


def start_asking(shell, card, **options):
    (shell.cwd / "card.json").write_text(json.dumps(card))
    return shell.start("ask", "card.json", **options)


def test_the_manuals_lines_run_the_action_and_report_it(shell, ada):
    shell.use("asked")
    (shell.cwd / "deploy.sh").write_text("#!/bin/sh\ntouch deployed\n")
    (shell.cwd / "deploy.sh").chmod(0o755)
    with reviewing(shell.agent, ada, lambda _state: {"decision": "approve"}):
        result = shell.type(first_snippet("shell.md"))
    assert result.returncode == 0, result.stderr
    assert (shell.cwd / "deployed").exists()
    assert shell.card()["outcome"]["result"] == "succeeded"
    assert shell.card()["url"] in result.stderr


def test_the_offered_revision_lets_the_same_call_through_on_the_same_card(shell):
    shell.use("strict")
    card = plain_card()
    refused = ask(shell, card)
    assert (refused.returncode, json.loads(refused.stdout)["status"]) == (125, "needs_evidence")
    assert shell.type(offered_command(refused)).returncode == 0
    assert ask(shell, card).returncode == 0
    assert (shell.card()["status"], shell.card()["revision"]) == ("admitted", 2)


@slow
@pytest.mark.parametrize(
    ("card", "decision", "status"),
    [
        (plain_card(), {"decision": "approve"}, "admitted"),
        (plain_card() | {"key": "job-7"}, {"decision": "approve"}, "admitted"),
        ({"kind": "Review", "conclusion": "It is the cache"}, {"decision": "accept"}, "answered"),
        (CHOICE, {"decision": "choose", "option": "slowly"}, "answered"),
    ],
)
def test_a_reviewers_request_is_answered_on_the_same_card(shell, ada, card, decision, status):
    shell.use("asked")
    decisions = iter([{"decision": "request_evidence", "items": ["Who's affected?"]}, decision])
    with reviewing(shell.agent, ada, lambda _state: next(decisions)):
        refused = ask(shell, card)
    assert refused.returncode == 125
    assert "Who's affected?" in refused.stderr
    assert shell.type(offered_command(refused)).returncode == 0
    with start_asking(shell, card) as process:
        ada.decide(awaited_card(process), **decision, **({"acknowledged": True} if "action" in card else {}))
        assert json.loads(process.stdout.read())["status"] == status
        assert process.wait() == 0
    assert shell.card()["revision"] == 2


@slow
def test_each_question_picks_up_its_own_card(shell, ada):
    shell.use("asked")
    reviews = [{"kind": "review", "conclusion": text} for text in ("It is the cache", "It is the disk")]
    with reviewing(shell.agent, ada, lambda _state: {"decision": "request_evidence", "items": ["Why?"]}):
        left = [json.loads(ask(shell, review).stdout)["id"] for review in reviews]
        assert [json.loads(ask(shell, review).stdout)["id"] for review in reviews] == left


@slow
def test_an_unknown_effect_blocks_a_repeat_until_the_offered_observation(shell, ada):
    card = plain_card()
    first = json.loads(ask(shell, card).stdout)
    assert shell.call("report", first["url"] + "?tab=closed", "UNKNOWN").returncode == 0
    refused = ask(shell, card)
    assert refused.returncode == 125
    assert first["id"] in offered_command(refused)
    assert shell.type(offered_command(refused).replace("EFFECT", "not-happened")).returncode == 0
    assert not shell.agent.read(first["id"])["unsettled"]
    with reviewing(shell.agent, ada, lambda _state: {"decision": "approve"}):
        assert ask(shell, card).returncode == 0


@slow
def test_a_revision_may_be_the_whole_card_but_cannot_change_what_runs(shell):
    shell.use("strict")
    card = {"action": {"tool": "restart"}, "key": "job-7"}
    card_id = json.loads(ask(shell, card).stdout)["id"]
    for other in ({"action": {"tool": "erase"}}, {"execution": {"mode": "argv"}}):
        assert "cannot change" in shell.call("revise", card_id, "-", stdin=json.dumps(card | other)).stderr
    assert shell.call("revise", card_id, "-", stdin=json.dumps(card | {"rollback": "Restart"})).returncode == 0
    assert ask(shell, card).returncode == 0


@slow
def test_a_spent_key_is_not_a_second_go_ahead(shell):
    card = plain_card() | {"key": "job-7"}
    assert [ask(shell, card).returncode for _ in range(2)] == [0, 125]
    assert shell.card()["card"]["key"] == "job-7"


@slow
def test_a_rejection_is_printed_with_its_reason(shell, ada):
    shell.use("asked")
    with reviewing(shell.agent, ada, lambda _state: {"decision": "reject", "reason": "Not on a Friday"}):
        result = ask(shell, plain_card())
    assert (result.returncode, json.loads(result.stdout)["status"]) == (125, "rejected")
    assert "Not on a Friday" in result.stderr


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_wait_withdraws_its_card(shell, number):
    shell.use("asked")
    with start_asking(shell, plain_card(), preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        awaited_card(process)
        process.send_signal(number)
        assert json.loads(process.stdout.read())["status"] == "withdrawn"
        assert process.wait() == 125


@slow
def test_an_admission_that_cannot_be_printed_is_given_back(shell):
    reading, writing = os.pipe()
    os.close(reading)
    with start_asking(shell, plain_card(), stdout=writing) as process:
        os.close(writing)
        assert process.wait() == 125
    assert shell.card()["outcome"]["result"] == "not_executed"


@slow
def test_numbers_come_back_with_their_digits(shell):
    numbers = '{"id": 9007199254740993, "rate": 0.10000000000000000001}'
    result = shell.call("ask", "-", stdin=f'{{"action": {{"tool": "pay", "args": {numbers}}}}}')
    sent = json.loads(result.stdout, parse_float=Decimal)["card"]["action"]["args"]
    assert sent == json.loads(numbers, parse_float=Decimal)


@slow
@pytest.mark.parametrize(
    ("args", "stdin", "cause"),
    [
        (["ask"], "", "FILE"),
        (["ask", "absent.json"], "", "No such file"),
        (["ask", "-"], "{}", "action"),
        (["ask", "-"], '{"action": {"tool": "a"}, "keep_open": true}', "keep_open"),
        (["ask", "-"], '{"action": {"tool": "a"}, "evidence": ["seen"]}', "each with an id"),
        (["revise", "nothing", "-"], '{"rollback": "x"}', "not_found"),
        (["report", "", "succeeded"], "", "empty"),
        (["report", "x", "done"], "", "succeeded"),
        (["observe", "x", "happened"], "", "--summary"),
    ],
)
def test_a_mistake_gets_one_line_and_no_card(shell, args, stdin, cause):
    result = shell.call(*args, stdin=stdin)
    assert (result.returncode, result.stdout, shell.cards()) == (125, "", [])
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "card").write_bytes('{\r\n"title": "Café",\r\n"n": 1.10\r\n}\r\n'.encode(encoding))
    card = read_card(str(tmp_path / "card"))
    assert (card["title"], str(card["n"])) == ("Café", "1.10")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b'{"action": {"args": {"n": 1, "n": 2}}}', '"n" occurs twice'),
        (b'{"n": NaN}', "NaN"),
        (b'{\n"n": 1,\n}', "not JSON at line .*trailing comma"),
        (b'```json\n{"n": 1}\n```', "Markdown fence"),
        (b'{\n// Mine\n"n": 1}', "line 2, column 1 .JSON has no comments"),
        ('{"n": “one”}'.encode(), "straight double quotes"),
        (b'{"title": "Caf\xe9"}', "UTF-8"),
        (b'{"action": "ls"}', "'action' must be an object"),
        (b"[]", "one JSON object"),
        (b"\r\n", "empty"),
        pytest.param(b"[" * 100_000, "too deeply", id="deep"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(tmp_path, saved, cause):
    (tmp_path / "card").write_bytes(saved)
    with pytest.raises(ValueError, match=cause):
        read_card(str(tmp_path / "card"))


@pytest.mark.parametrize("line", ["{}={}\n", "export\t{}={}\r\n", ' {} = "{}"  # Mine\n'])
def test_the_settings_file_is_read_as_people_write_it(tmp_path, monkeypatch, line):
    for name in _settings.NAMES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    file = _settings.config_file()
    file.parent.mkdir()
    file.touch(0o600)
    lines = map(line.format, _settings.NAMES, ["http://127.0.0.1:8000", "token", "c#"])
    file.write_text("".join(lines), encoding="utf-8-sig")
    assert repr(_settings.make_client()) == "Secondkey('http://127.0.0.1:8000', environment='c#')"
