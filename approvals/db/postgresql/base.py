"""Django's backend, with time-outs, and a pool that recovers at once from a restart or a failover of the database."""

import math
import select
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import psycopg
from django.db import OperationalError
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from approvals.db import outages
from approvals.db.postgresql import session

_TIMESTAMP = psycopg.adapters.types["timestamptz"].oid
_timestamp_loader: Any = psycopg.adapters.get_loader(_TIMESTAMP, psycopg.pq.Format.TEXT)
_MAX_CURSORS = 100
_TRUSTED_SECONDS = 1
_SUCCEEDED = (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK)


class _ErrorWrapper(DatabaseErrorWrapper):
    """Translates psycopg's errors as Django does, and reports two more of them as outages."""

    wrapper: base.DatabaseWrapper

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, psycopg.errors.DiskFull):
            outages.note_full()
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            # After a failover, only a new connection reaches the server that can write.
            if pool := self.wrapper.pool:
                pool.drain()
                self.wrapper.close_at = 0
            raise outages.ReadOnly(*error.args) from error
        if isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout):
            # psycopg calls it an internal error, but it is a lost connection like any other.
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)


class _StatementCursor(psycopg.RawCursor[Any]):
    """A cursor for one statement. Once psycopg has prepared that, it runs in one blocking call of libpq.

    psycopg's own way runs far more Python, and hands the interpreter to another thread several times. The server's
    time-outs and TCP's keep-alives end that call, but a signal does not. So it needs `may_block`.
    """

    may_block = False

    def __init__(self, connection: psycopg.Connection[Any], sql: str) -> None:
        super().__init__(connection)
        # psycopg's loader is compiled. Django's, in Python, only adds the zone that the connection has anyway.
        self.adapters.register_loader(_TIMESTAMP, _timestamp_loader)
        self._numbered = (sql % tuple(f"${number + 1}" for number in range(sql.count("%s")))).encode()
        self._transformer, self._formats = Transformer(self), [PyFormat.AUTO] * sql.count("%s")
        self._rows: list[Any] = []
        # The names of its prepared statements are private to psycopg. Without them, this is only slower.
        self._names = getattr(getattr(connection, "_prepared", None), "_names", {})

    def execute(self, _sql: Any, params: Any = None, **_options: Any) -> Self:  # type: ignore[override]
        connection, transformer = self.connection, self._transformer
        values: Any = transformer.dump_sequence(params, self._formats)
        name = self._names.get((self._numbered, transformer.types)) if self.may_block else None
        if name is None or connection.closed or connection.isolation_level is not None:
            super().execute(self._numbered, params)
            self._rows = super().fetchall() if self.description else []
            return self
        if not connection.autocommit and connection.pgconn.transaction_status == TransactionStatus.IDLE:
            self._check(connection.pgconn.exec_(b"BEGIN"))
        result = self._check(connection.pgconn.exec_prepared(name, values, transformer.formats))
        self._rows = []
        if result.ntuples:
            transformer.set_pgresult(result)
            self._rows = transformer.load_rows(0, result.ntuples, tuple)
            transformer.set_pgresult(None, set_loaders=False)
        return self

    def fetchall(self) -> list[Any]:
        rows, self._rows = self._rows, []
        return rows

    def _check(self, result: PGresult) -> PGresult:
        if result.status in _SUCCEEDED:
            return result
        error = psycopg.errors.error_from_result(result)
        # libpq gives no SQLSTATE for a connection that it has lost.
        raise error if error.sqlstate else psycopg.OperationalError(*error.args)


class DatabaseWrapper(base.DatabaseWrapper):
    _lifted: frozenset[str] = frozenset()
    _reuse_seconds = 0.0

    def reuse_for(self, seconds: float) -> None:
        """Lets this thread's next requests use its connection without going to the pool. Call it before each."""
        self._reuse_seconds = seconds
        if self.connection is not None and (self.connection.closed or not _is_surely_alive(self.connection)):
            self.close()

    @contextmanager
    def without_timeouts(self, *names: str) -> Iterator[None]:
        """Lifts these time-outs for this thread. It opens no connection, but applies to one opened within it."""
        before = self._lifted
        try:
            self._lift(before.union(names))
            yield
        finally:
            self._lift(before)

    def _lift(self, names: frozenset[str]) -> None:
        was_lifted, self._lifted = self._lifted, names
        if self.connection is not None and names != was_lifted:
            self._set_timeouts(names)

    def _set_timeouts(self, lifted: frozenset[str]) -> None:
        try:
            session.lift(self.connection, lifted)
        except psycopg.Error:
            # The pool must not hand it out with the wrong time-outs. Whoever uses it next gets the error.
            self.connection.close()

    def _configure_connection(self, connection: psycopg.Connection[Any]) -> bool:
        session.configure(connection)
        return bool(super()._configure_connection(connection))  # type: ignore[misc]

    def init_connection_state(self) -> None:
        super().init_connection_state()
        if self.pool:
            self.close_at = time.monotonic() + self._reuse_seconds
        if self._lifted:
            self._set_timeouts(self._lifted)

    def _close(self) -> None:
        if self.connection is not None and self._lifted:
            self._set_timeouts(frozenset())
        super()._close()  # type: ignore[misc]

    def cursor_for(self, sql: str, *, is_direct: bool) -> Any:
        """Returns this statement's own cursor, which saves psycopg from working out how to convert each value."""
        if self.connection is None or self.connection.closed:
            self.cursor().close()
        cursors = vars(self.connection).setdefault("statement_cursors", {})
        if sql not in cursors:
            if len(cursors) >= _MAX_CURSORS:
                cursors.clear()
            cursors[sql] = _StatementCursor(self.connection, sql)
        cursor = cursors[sql]
        # Commands lift a time-out, and Ctrl-C must be able to end their waits.
        cursor.may_block = not self._lifted
        if is_direct:
            return cursor
        return self.make_debug_cursor(cursor) if self.queries_logged else self.make_cursor(cursor)

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _ErrorWrapper(self)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Takes a live connection from the pool, and replaces the whole pool if it meets a dead one.

        The pool's own check sleeps longer after each dead connection, and times out before it reaches a new one.
        """
        connection = super().get_new_connection(conn_params)
        if (pool := self.pool) is None or _is_surely_alive(connection):
            return connection
        try:
            pool.check_connection(connection)
        except psycopg.OperationalError:
            pool.putconn(connection)
            pool.drain()
            return super().get_new_connection(conn_params)
        connection.checked_at = time.monotonic()
        return connection


def _is_surely_alive(connection: Any) -> bool:
    """Whether it was just checked and the server has sent nothing since, as it would on ending a connection."""
    if time.monotonic() - getattr(connection, "checked_at", -math.inf) > _TRUSTED_SECONDS:
        return False
    socket = select.poll()
    socket.register(connection.fileno(), select.POLLIN)
    return not socket.poll(0)
