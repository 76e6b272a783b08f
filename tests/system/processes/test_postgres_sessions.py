"""What every connection to PostgreSQL is set to, whatever the database's own defaults are."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import psycopg
import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from approvals.config import databases
from approvals.db import locks
from tests.support.cards import matrix_with, plain_card
from tests.support.postgres import database_name
from tests.support.process import wait_until

TIMEOUTS = ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout")


@pytest.fixture
def connect(postgres, django_db_blocker):
    """Gives Django's connection, with a pool of one, as the product sets it up."""
    with contextlib.ExitStack() as cleanup:

        def connect(query=""):
            settings = databases.postgresql(postgres.url + query, threads=1)
            settings["OPTIONS"]["pool"]["max_size"] = 1
            connection = ConnectionHandler({"default": {}, "own": settings})["own"]
            cleanup.callback(connection.close_pool)
            cleanup.callback(connection.close)
            cleanup.enter_context(mock.patch.object(locks, "connection", connection))
            return connection

        cleanup.enter_context(django_db_blocker.unblock())
        yield connect


def shown(connection, *names):
    with connection.cursor() as cursor:
        return [cursor.execute(f"SHOW {name}").fetchone()[0] for name in names]


def test_a_connection_has_time_outs_and_keepalives(connect):
    connection = connect()
    assert shown(connection, *TIMEOUTS, "tcp_keepalives_idle") == ["1min", "15s", "10s", "10"]
    assert connection.connection.info.get_parameters()["keepalives_idle"] == "10"


def test_the_url_may_choose_another_time_out_but_no_other_isolation(connect):
    connection = connect("?options=-c%20lock_timeout%3D3s%20-c%20default_transaction_isolation%3Dserializable")
    with locks.long_transactions():
        connection.ensure_connection()
    assert shown(connection, "lock_timeout", "transaction_isolation") == ["3s", "read committed"]


def test_long_work_has_no_time_outs_and_leaves_none_lifted_in_the_pool(connect):
    connection = connect()
    with locks.long_statements():
        assert shown(connection, *TIMEOUTS) == ["0", "15s", "10s"]
        with locks.long_transactions():
            connection.close()
            with connection.pool.connection() as borrowed:
                assert borrowed.execute("SHOW statement_timeout").fetchone() == ("1min",)
            assert shown(connection, *TIMEOUTS) == ["0", "0", "0"]
        assert shown(connection, *TIMEOUTS) == ["0", "15s", "10s"]
    assert shown(connection, *TIMEOUTS) == ["1min", "15s", "10s"]


def test_a_transaction_that_was_ended_for_idling_is_an_outage(connect, postgres):
    connection = connect("?options=-c%20idle_in_transaction_session_timeout%3D50")
    connection.cursor().execute("BEGIN")
    running = "SELECT count(*) FROM pg_stat_activity WHERE pid = %s", connection.connection.info.backend_pid
    wait_until(lambda: postgres.execute(*running) == (0,), "PostgreSQL to end the session")
    with pytest.raises(OperationalError):
        connection.cursor().execute("COMMIT")


def test_a_limit_holds_where_the_database_defaults_to_repeatable_read(make_server, postgres):
    server = make_server("larger")
    name = database_name(server.database_url)
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
    server.apply_matrix(matrix_with({"name": "one", "route": "auto", "limit": {"count": 1, "per": "1h"}}))
    server.wait_until_ready(server.spawn("serve", "--port", server.port), server.url, "/healthz")
    agent = server.agent()
    states = [agent.submit(plain_card()) for _ in range(3)]

    def preflight(state):
        body = {"attempt": "1", "digest": state["digest"], "action": state["card"]["action"]}
        return agent.http.post(f"/api/v1/cards/{state['id']}/preflight", json=body).status_code

    # All begin their transactions before any can admit.
    with ThreadPoolExecutor(3) as threads, psycopg.connect(server.database_url) as gate:
        gate.execute("SELECT 1 FROM approvals_card FOR UPDATE")
        answers = threads.map(preflight, states)
        waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND wait_event_type = 'Lock'"
        wait_until(lambda: postgres.execute(waiting, name) == (3,), "the preflights to wait")
    assert sorted(answers) == [200, 409, 409]
