"""A database that answers, and cannot store: every refusal is a 503, and every success is stored."""

import contextlib
import os
import secrets
import shutil
import sqlite3
from pathlib import Path
from uuid import UUID

import psutil
import pytest

from tests.support.callers import Agent, http_client
from tests.support.cards import matrix_with, plain_card
from tests.support.commit_cutter import CommitCutter
from tests.support.postgres import database_name
from tests.support.process import Process, wait_until
from tests.support.programs import require_program

pytestmark = pytest.mark.faults


def assert_unavailable(response):
    assert (response.status_code, response.headers.get("Retry-After")) == (503, "2"), response.text
    if response.url.path.startswith("/api/"):
        assert response.json()["code"] == "unavailable"
    else:
        assert "cannot use its database" in response.text


def readiness(caller):
    return caller.http.get("/readyz").json().get("detail", "ready")


def submit(agent, card=None):
    return agent.http.post("/api/v1/cards", json=card or plain_card())


def approve_on_the_page(person, state):
    return person.http.post(f"/cards/{state['id']}", data={"decision": "approve", "digest": state["digest"]})


def preflight(agent, state):
    body = {"attempt": "1", "digest": state["digest"], "action": state["card"]["action"]}
    return agent.http.post(f"/api/v1/cards/{state['id']}/preflight", json=body)


def mistype_a_password(server):
    with http_client(server.url) as visitor:
        csrf = visitor.get("/accounts/login/").cookies["csrftoken"]
        return visitor.post("/accounts/login/", data={"login": "ada", "password": "no", "csrfmiddlewaretoken": csrf})


def assert_the_stop_switch_explains(admin, cause):
    response = admin.http.post("/stop", data={"everything": "1"})
    assert response.status_code == 503
    assert f"{cause}. Nothing new is admitted while that lasts." in response.text


def serve_from_a_small_disk(server):
    """Returns the data directory as the server sees it: a tmpfs of 8 MiB in a mount namespace of its own."""
    data, seed = server.data_dir, shutil.copytree(server.data_dir, server.directory / "seed")
    sandbox = [require_program("bwrap"), "--dev-bind", "/", "/", "--size", 8 * 2**20, "--tmpfs", data]
    script = ["sh", "-c", 'cp -p "$0"/* "$SECONDKEY_DATA_DIR" && exec "$@"', seed]
    serve = [server.scripts / "secondkey", "serve", "--port", server.port]
    process = Process([*sandbox, *script, *serve], server.directory / "secondkey-00.log", env=server.environment)
    server.processes.append(process)
    server.wait_until_ready(process, server.url)
    return Path(f"/proc/{psutil.Process(process.pid).children()[0].pid}/root{data}")


def test_a_full_disk_under_sqlite(make_server):
    server = make_server()
    server.apply_matrix(matrix_with())
    server.add_user("ada", admin=True)
    agent = server.keep(Agent(server.url, server.add_agent("robot")))
    disk, ada = serve_from_a_small_disk(server), server.person("ada")
    waiting, approved = ([agent.submit(plain_card()) for _ in range(5)] for _ in range(2))
    for each in approved:
        ada.decide(each["id"], "approve")
    acknowledged = {each["id"]: "requires_approval" for each in waiting} | {each["id"]: "approved" for each in approved}

    with (disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - 2**19)
    assert readiness(agent) == "The database's disk is full."
    while (response := submit(agent)).status_code == 201:
        acknowledged[response.json()["id"]] = "requires_approval"
    assert_unavailable(response)
    # Smaller writes may still fit for a while.
    while (response := approve_on_the_page(ada, waiting[-1])).status_code == 302:
        acknowledged[waiting.pop()["id"]] = "approved"
    assert_unavailable(response)
    while (response := preflight(agent, approved[-1])).status_code == 200:
        acknowledged[approved.pop()["id"]] = "admitted"
    assert_unavailable(response)
    while (response := mistype_a_password(server)).status_code == 200:
        pass
    assert_unavailable(response)
    assert "database or disk is full" in server.output
    assert_the_stop_switch_explains(ada, "disk is full")

    (disk / "filler").unlink()

    wait_until(lambda: readiness(agent) == "ready", "/readyz to recover")
    assert approve_on_the_page(ada, waiting[-1]).status_code == 302
    assert preflight(agent, approved[-1]).json()["allowed"] is True
    acknowledged |= {waiting[-1]["id"]: "approved", approved[-1]["id"]: "admitted"}
    left = server.directory / "left"
    left.mkdir()
    server.family()[1].suspend()
    for name in ("secondkey.sqlite3", "secondkey.sqlite3-wal"):
        shutil.copy(disk / name, left)
    with contextlib.closing(sqlite3.connect(left / "secondkey.sqlite3")) as stored:
        assert stored.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        statuses = {str(UUID(id_)): status for id_, status in stored.execute("SELECT id, status FROM approvals_card")}
    assert statuses == acknowledged


@pytest.mark.parametrize("room", [0, 2**15])
def test_the_pause_command_says_that_a_full_disk_admits_nothing(make_server, room):
    server = make_server()
    server.apply_matrix(matrix_with())
    data, seed = server.data_dir, shutil.copytree(server.data_dir, server.directory / "seed")
    sandbox = [require_program("bwrap"), "--dev-bind", "/", "/", "--size", 8 * 2**20, "--tmpfs", data]
    fill = f'cp -p "$0"/* . && head -c 9M /dev/zero >filler; truncate --size=-{room} filler && exec "$@"'
    pause = [server.scripts / "secondkey", "pause", "--reason=Incident"]
    argv = [*sandbox, "--chdir", data, "sh", "-c", fill, seed, *pause]
    process = Process(argv, server.directory / "pause.log", env=server.environment)
    assert process.wait() == 1
    assert "disk is full. Nothing new is admitted while that lasts." in process.output


def test_a_read_only_and_a_full_postgresql(make_server, postgres):
    server = make_server("larger", SECONDKEY_METRICS_TOKEN=(token := secrets.token_hex(32)))
    server.apply_matrix(matrix_with())
    server.add_user("ada", admin=True)
    agent, ada = server.start(workers=1).agent(), server.person()
    state = agent.submit(plain_card())
    read_only = f"ALTER DATABASE {database_name(server.database_url)} SET default_transaction_read_only = "

    postgres.execute(read_only + "on")
    postgres.end_connections(server.database_url)
    assert_unavailable(submit(agent))
    assert_unavailable(approve_on_the_page(ada, state))
    assert readiness(agent) == "The database is read-only."
    assert_unavailable(mistype_a_password(server))
    assert_the_stop_switch_explains(ada, "the database is read-only")
    assert agent.read(state["id"])["status"] == "requires_approval"

    # The connections stay, and stay read-only, as they would to a demoted server.
    postgres.execute(read_only + "off")
    wait_until(lambda: readiness(agent) == "ready", "/readyz to recover")
    assert approve_on_the_page(ada, state).status_code == 302

    def approvals_counted(url):
        with contextlib.closing(Agent(url, token).http) as http:
            return 'secondkey_decisions_total{kind="approve"} 1.0' in http.get("/metrics").text

    wait_until(lambda: all(map(approvals_counted, [server.url, server.second_url])), "the worker to write again")

    server.query("CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
    server.query("CREATE TRIGGER no_room BEFORE INSERT ON approvals_event EXECUTE FUNCTION no_room()")
    agent.preflight(state["id"], expect=503)
    assert readiness(agent) == "The database's disk is full."
    assert_the_stop_switch_explains(ada, "disk is full")
    assert "Nothing new is admitted" in server.cli("pause", "--reason=Incident", check=False).stderr
    server.query("DROP TRIGGER no_room ON approvals_event")
    assert agent.preflight(state["id"])["allowed"] is True
    wait_until(lambda: readiness(agent) == "ready", "/readyz to recover", interval=0.5)
    assert token not in server.output


def test_a_connection_lost_at_commit_is_a_503_and_the_same_request_again_does_the_work_once(make_server):
    server = make_server("larger")
    server.apply_matrix(matrix_with())
    with CommitCutter(server.database_url) as proxy:
        server.settings["SECONDKEY_DATABASE_URL"] = proxy.url
        server.wait_until_ready(server.spawn("serve", "--port", server.port), server.url, "/healthz")
        agent, ada = server.agent(), server.person()
        agent.get("cards")

        for done, (lost, was_stored) in enumerate([("commit", False), ("answer", True)]):
            card, proxy.lose = plain_card() | {"key": lost}, lost
            assert_unavailable(submit(agent, card))
            card_id = agent.submit(card, expect=200 if was_stored else 201)["id"]
            ada.decide(card_id, "approve")

            proxy.lose = lost
            agent.preflight(card_id, expect=503)
            assert server.query("SELECT count(*) FROM approvals_admission") == [(done + was_stored,)]
            assert agent.preflight(card_id)["allowed"] is True
            assert agent.preflight(card_id, attempt="2", expect=409)["allowed"] is False
        server.kill()
