"""At each limit a request is accepted. Past it, by one or by far, it is refused with little time and memory."""

import json
import secrets
import subprocess
import sys

import psutil
import pytest

from tests.support.cards import plain_card
from tests.support.paths import ROOT
from tests.system.fuzz.caps import cap, capped
from tests.system.fuzz.large import SHAPES, each

pytestmark = [pytest.mark.faults, pytest.mark.skipif(sys.platform != "linux", reason="The caps need Linux")]

TO_REFUSE, TO_ACCEPT = 2, 10
"""Seconds of processor time."""
OPEN_CARDS, WRITES = 20, 200
MIB = 2**20


@pytest.fixture(scope="module")
def server(make_shared_server):
    return make_shared_server(SECONDKEY_MAX_OPEN_CARDS=str(OPEN_CARDS), SECONDKEY_WRITES_PER_MINUTE=str(WRITES)).start()


@pytest.fixture
def robot(server):
    return server.agent(f"robot-{secrets.token_hex(4)}")


@pytest.fixture(scope="module")
def ada(server):
    return server.person()


@pytest.fixture
def within(server):
    [process] = server.family()
    return lambda seconds: capped(process, seconds)


def with_args(args):
    return b'{"action":{"tool":"t","args":%s}}' % args.encode()


def with_fields(**fields):
    return json.dumps(plain_card() | fields, separators=(",", ":")).encode()


def of_bytes(count):
    return with_args('{"a":"%s"}' % ("x" * (count - len(with_args('{"a":""}')))))


def of_levels(count):
    return with_args('{"a":' + "[" * (count - 3) + "]" * (count - 3) + "}")


def of_evidence(count):
    return with_fields(evidence=[{"id": number, "summary": "s"} for number in range(count)])


def of_targets(count):
    return with_fields(scope={"targets": each("# ", count).split()})


@pytest.mark.parametrize(
    ("body", "limit", "far", "status", "words"),
    [
        (of_bytes, MIB, 50 * MIB, 413, "1 MiB"),
        (of_levels, 32, 500_000, 400, "32 levels"),
        (of_evidence, 100, 35_000, 400, "100 items"),
        (of_targets, 1000, 120_000, 400, "1000 items"),
    ],
)
def test_a_card_s_size(robot, ada, within, body, limit, far, status, words):
    with within(TO_ACCEPT):
        accepted = robot.http.post("/api/v1/cards", content=body(limit))
        assert accepted.status_code == 201
        assert ada.http.get(accepted.json()["url"]).status_code == 200
    for size in (limit + 1, far):
        with within(TO_REFUSE):
            refused = robot.http.post("/api/v1/cards", content=body(size))
        assert (refused.status_code, f"limit of {words}" in refused.json()["detail"]) == (status, True)


@pytest.mark.parametrize("headers", [{}, {"Content-Length": str(400 * MIB)}], ids=["chunked", "declared"])
def test_a_body_larger_than_the_memory_cap(robot, within, headers):
    with within(TO_REFUSE):
        refused = robot.http.post("/api/v1/cards", content=iter([b" " * MIB] * 400), headers=headers)
    assert (refused.status_code, refused.json()["code"]) == (413, "body_too_large")


def test_revisions(robot, within):
    card_id = robot.submit(plain_card())["id"]
    with within(TO_ACCEPT):
        assert [robot.revise(card_id, plain_card())["revision"] for _ in range(49)][-1] == 50
    for _ in range(100):
        with within(TO_REFUSE):
            assert "limit of 50 revisions" in robot.revise(card_id, plain_card(), expect=400)["detail"]


def test_open_cards(robot, within):
    with within(TO_ACCEPT):
        for _ in range(OPEN_CARDS):
            robot.submit(plain_card())
    for _ in range(5 * OPEN_CARDS):
        with within(TO_REFUSE):
            check_too_many(robot.http.post("/api/v1/cards", json=plain_card()), f"{OPEN_CARDS} open cards")


def test_writes(robot, within):
    card = plain_card() | {"key": "again"}
    with within(TO_ACCEPT):
        assert all(robot.http.post("/api/v1/cards", json=card).is_success for _ in range(WRITES))
    # A new minute may begin meanwhile, and allow as many again.
    with within(TO_ACCEPT):
        answers = [robot.http.post("/api/v1/cards", json=card) for _ in range(3 * WRITES)]
    refused = [answer for answer in answers if not answer.is_success]
    assert len(refused) >= 2 * WRITES
    for answer in refused:
        check_too_many(answer, f"{WRITES} writes a minute")


def check_too_many(answer, words):
    assert answer.status_code == 429
    assert int(answer.headers["Retry-After"]) > 0
    assert f"limit of {words}" in answer.json()["detail"]


@pytest.mark.parametrize(
    ("rules", "words"), [(2000, ""), (2001, "limit of 2000"), (30_000, "limit of 2000"), (300_000, "limit of 1 MiB")]
)
def test_rules(server, tmp_path, rules, words):
    (path := tmp_path / "matrix.yaml").write_text("rules:\n" + each("- {name: r#, route: block}\n", rules))
    with path.open() as matrix:
        command = [server.scripts / "secondkey", "matrix", "check", "-"]
        with psutil.Popen(command, env=server.environment, stdin=matrix, stderr=subprocess.PIPE, text=True) as process:
            # From its start, so the caps cover loading the program too.
            cap(process, TO_ACCEPT)
            complaint = process.communicate()[1]
    assert process.returncode == (1 if words else 0)
    assert words in complaint


@pytest.mark.parametrize("group", SHAPES)
def test_the_worst_shapes_below_the_limits(group):
    command = [sys.executable, "-m", "tests.system.fuzz.caps", group, str(TO_ACCEPT)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines() == list(SHAPES[group])
