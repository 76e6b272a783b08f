"""Who waits for whom.

SQLite has one writer at a time, which is the whole story. On PostgreSQL, locks are always taken in this order:

1. The policy: shared by every card's transaction, exclusive for a change. So once a pause, a revocation, a new matrix
   or a change of a group has returned, no preflight that missed it is still running.
2. One card's row, or for a new card its key. No transaction locks two cards.
3. The action, at preflight, so that two cards for the same action cannot both take flight or spend one use of
   a standing approval. Whatever ends a standing approval takes it too.
4. The agent, where one of its limits is counted.

A change to a webhook takes the policy, shared, and then one lock for all webhooks.
The audit chain's lock is taken only by the worker that links events, which locks no card.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from zlib import crc32

from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction

from approvals.config.databases import SQLITE_WAIT_SECONDS
from approvals.db import timeouts
from approvals.db.prepared import execute

# SQLite's own wait for the write lock is a sleep that grows. Threads that queue here take it the moment it is free.
_sqlite_writer = threading.RLock()


class Scope(IntEnum):
    POLICY = 0x534B_0001
    KEY = 0x534B_0002
    ACTION = 0x534B_0003
    AGENT = 0x534B_0004
    MIGRATION = 0x534B_0005
    WEBHOOKS = 0x534B_0010
    CHAIN = 0x534B_0011


@contextmanager
def sqlite_write_lock(seconds: float = SQLITE_WAIT_SECONDS) -> Iterator[None]:
    """Keeps out the other writers of this process. It begins no transaction, and does nothing on PostgreSQL."""
    if connection.vendor != "sqlite":
        yield
        return
    # Or behind a frozen process, each thread in the queue would begin its own wait only when its turn came.
    if not _sqlite_writer.acquire(timeout=seconds):
        raise OperationalError("database is locked")
    try:
        yield
    finally:
        _sqlite_writer.release()


@contextmanager
def overtaking() -> Iterator[None]:
    """Around a change that stops something. On PostgreSQL it never gives up, and ends what keeps it waiting."""
    if connection.vendor != "postgresql":
        yield
        return
    # Here, since a process on SQLite need not load psycopg.
    from approvals.db.postgresql import blocking_sessions

    with timeouts.long_waits(), blocking_sessions.ended_after_a_moment(Scope.POLICY.value):
        yield


@contextmanager
def overtakable() -> Iterator[None]:
    """Around a long change that is tried again if it fails, so that a stop may end it instead of waiting for it."""
    if connection.vendor != "postgresql":
        yield
        return
    from approvals.db.postgresql import blocking_sessions

    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT set_config('application_name', %s, true)", [blocking_sessions.REPEATABLE])
        yield


@contextmanager
def sqlite_write_lock_within(seconds: float) -> Iterator[None]:
    """Like `sqlite_write_lock`, and a transaction within it waits as briefly for other processes."""
    with sqlite_write_lock(seconds), connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout={round(seconds * 1000)}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout={SQLITE_WAIT_SECONDS * 1000}")


def acquire(scope: Scope, name: object = "", *, shared: bool = False) -> None:
    """Until the transaction ends. Two names with the same checksum only wait for each other needlessly."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        sql = "SELECT pg_advisory_xact_lock_shared(%s, %s)" if shared else "SELECT pg_advisory_xact_lock(%s, %s)"
        execute(database, sql, [scope.value, crc32(str(name).encode()) >> 1], returns=False)
