"""One of two servers freezes in mid-transaction. The stop switch works on the other, and on the command line."""

import contextlib
import threading

import httpx
import psycopg
import pytest

from tests.support.callers import Agent
from tests.support.cards import matrix_with, plain_card
from tests.support.freezing import freeze_in_transaction
from tests.support.process import free_port, wait_until
from tests.support.stepped_clock import SteppedClock

pytestmark = pytest.mark.faults


@contextlib.contextmanager
def kept_writing(url, token):
    done = threading.Event()

    def write():
        with Agent(url, token).http as http:
            while not done.is_set():
                with contextlib.suppress(httpx.TransportError):
                    http.post("/api/v1/cards", json=plain_card())

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.fixture
def pair(make_server, size):
    server, port = make_server(size), free_port()
    server.apply_matrix(matrix_with({"name": "all", "route": "auto"}))
    server.add_user("max", admin=True)
    healthy, server.other = server.spawn("serve", "--port", server.port), server.spawn("serve", "--port", port)
    other_url = f"http://127.0.0.1:{port}"
    server.wait_until_ready(healthy, server.url, "/healthz")
    server.wait_until_ready(server.other, other_url, "/healthz")
    with kept_writing(other_url, server.add_agent("busy")):
        yield server


def test_the_stop_switch_does_not_wait_for_a_frozen_server(pair):
    admin, first, second = pair.person("max"), pair.agent("first"), pair.agent("second")
    granted = {agent: agent.submit(plain_card())["id"] for agent in (first, second)}

    # Each has a freeze of its own, since on PostgreSQL the first ends the frozen transaction.
    with freeze_in_transaction(pair, pair.other):
        assert admin.http.post("/stop", data={"agent": "first"}).status_code in (202, 302)
    with freeze_in_transaction(pair, pair.other):
        assert pair.cli("pause", "--agent=second", "--reason=Incident").stdout == "Paused the agent second.\n"

    for agent, card_id in granted.items():
        assert agent.preflight(card_id, expect=409)["code"] == "paused"


@pytest.mark.parametrize("size", ["larger"])
def test_postgresql_takes_its_locks_from_a_frozen_server(pair):
    with freeze_in_transaction(pair, pair.other):
        pair.apply_matrix(matrix_with())
        assert pair.agent().submit(plain_card())["status"] == "requires_approval"


def test_the_stop_switch_does_not_wait_while_deadlines_follow_the_clock(make_server, postgres):
    server = make_server("larger")
    server.apply_matrix(matrix_with())
    clock = SteppedClock(server)
    server.wait_until_ready(server.spawn("serve", "--port", server.port), server.url, "/healthz")
    server.wait_until_ready(server.spawn("worker"), server.url)
    server.agent().submit(plain_card())
    following = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'"

    # A locked card makes that work as long as thousands of open cards would.
    with psycopg.connect(server.database_url) as holder:
        holder.execute("SELECT id FROM approvals_card FOR UPDATE")
        clock.step(-3600)
        [(pid,)] = wait_until(lambda: server.query(following), "the deadlines to begin to follow")
        assert f"Ended PostgreSQL's process {pid}" in server.cli("pause", "--reason=Incident").stderr

    followed = "SELECT id FROM approvals_event WHERE type = 'clock_stepped_back'"
    assert len(wait_until(lambda: server.query(followed), "the step to be followed after all")) == 1
