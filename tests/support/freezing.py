"""Freezes a process in mid-transaction, as a suspended container or a stalled virtual machine would be."""

import contextlib
import sqlite3
import time

import psutil
import psycopg

from tests.support.process import TIMEOUT_SECONDS, wait_until

# Every writer holds the policy's advisory lock.
_STALLED = """
    SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND locktype = 'advisory' AND granted AND wait_event_type = 'Client'
    AND client_port = ANY(%s)
"""


@contextlib.contextmanager
def freeze_in_transaction(server, process):
    """Within it, `process` is stopped while it holds the write lock. Somebody must keep it writing until then.

    `process` is one that the test started, or that one's child. On PostgreSQL it must connect without a proxy.
    """
    target, deadline = psutil.Process(process.pid), time.monotonic() + TIMEOUT_SECONDS
    holds_the_lock = _holds_postgresql if server.settings.get("SECONDKEY_DATABASE_URL") else _holds_sqlite
    while True:
        with frozen(target):
            if holds_the_lock(server, target):
                yield
                return
        assert time.monotonic() < deadline, "The process was never caught in a transaction. Does it write?"
        time.sleep(0.02)


@contextlib.contextmanager
def frozen(target):
    target.suspend()
    try:
        wait_until(lambda: target.status() == psutil.STATUS_STOPPED, "the process to stop", interval=0.002)
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            target.resume()


def _holds_sqlite(server, _target):
    """Whether the write lock stays taken for longer than a running process would need it."""
    path = server.data_dir / "secondkey.sqlite3"
    with contextlib.closing(sqlite3.connect(path, timeout=0.3, isolation_level=None)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def _holds_postgresql(server, target):
    ports = [each.laddr.port for each in target.net_connections("tcp")]
    with psycopg.connect(server.database_url, autocommit=True) as database:
        return bool(database.execute(_STALLED, [ports]).fetchall())
