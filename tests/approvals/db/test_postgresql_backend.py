"""The short cuts of the PostgreSQL backend: statements that go straight to libpq, and connections that are reused."""

import signal
import threading

import psycopg
import pytest
from django.db import DataError, OperationalError, close_old_connections, connection, transaction

from approvals.db import locks
from approvals.db.prepared import execute
from approvals.models import Group

pytestmark = [
    pytest.mark.skipif(connection.vendor != "postgresql", reason="The tests' database is not PostgreSQL"),
    pytest.mark.usefixtures("racing_site"),
]


def run(sql, *values):
    return execute(connection, sql, list(values))


def prepare(sql, *values):
    return [run(sql, *values) for _ in range(4)][-1]


def end_connection():
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])


def test_a_prepared_statement_bypasses_psycopgs_cursor_and_fails_as_usual(monkeypatch):
    assert prepare("SELECT 6 / %s, %s::text", 2, "é") == [(3, "é")]
    monkeypatch.delattr(psycopg.Cursor, "execute")

    assert run("SELECT 6 / %s, %s::text", 3, "ü") == [(2, "ü")]
    with pytest.raises(DataError):
        run("SELECT 6 / %s, %s::text", 0, "")
    monkeypatch.undo()


def test_it_begins_the_transaction_and_outlasts_a_rollback():
    sql = "UPDATE approvals_group SET name = %s WHERE name = %s RETURNING name"
    prepare(sql, "other", "missing")

    with transaction.atomic():
        assert run(sql, "other", "reviewers") == [("other",)]
        transaction.set_rollback(True)

    assert Group.objects.get().name == "reviewers"
    assert prepare(sql, "other", "missing") == []


def test_a_time_out_ends_it_and_is_an_outage():
    prepare("SELECT pg_sleep(%s)", 0)

    with transaction.atomic():
        run("SELECT set_config('statement_timeout', %s, true)", "500ms")
        with pytest.raises(OperationalError, match="statement timeout"):
            run("SELECT pg_sleep(%s)", 600)
        transaction.set_rollback(True)

    assert run("SELECT %s", 1) == [(1,)]


def test_ctrl_c_ends_the_statement_of_a_command(request):
    # A process that was started in the background would ignore it.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    sql = "SELECT pg_sleep(%s), set_config('secondkey.slept', %s, false)"
    prepare(sql, 0, "not at all")

    with locks.long_statements():
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            run(sql, 10, "to the end")

    assert run("SHOW secondkey.slept") == [("not at all",)]


def test_a_lost_connection_is_an_outage():
    prepare("SELECT %s", 1)
    end_connection()

    for _ in range(2):
        with pytest.raises(OperationalError):
            run("SELECT %s", 1)
    connection.close()


def test_a_connection_is_reused_only_while_it_is_alive(request):
    request.addfinalizer(lambda: (connection.reuse_for(0), connection.close()))
    connection.close()
    connection.reuse_for(60)
    run("SELECT %s", 1)
    close_old_connections()
    assert connection.connection is not None

    end_connection()
    connection.reuse_for(60)

    assert run("SELECT %s", 1) == [(1,)]
