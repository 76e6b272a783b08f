"""Django's backend, with a pool that recovers at once from a restart or a failover of the database."""

from functools import cached_property
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper

from approvals.config import storage


class _Errors(DatabaseErrorWrapper):
    wrapper: base.DatabaseWrapper

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, psycopg.errors.DiskFull):
            storage.note_full()
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            # After a failover, only a new connection reaches the server that can write.
            if pool := self.wrapper.pool:
                pool.drain()
            raise storage.ReadOnly(*error.args) from error
        super().__exit__(kind, error, traceback)


class DatabaseWrapper(base.DatabaseWrapper):
    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """The pool's own check sleeps longer after each dead connection, and times out before it reaches a new one."""
        connection = super().get_new_connection(conn_params)
        if (pool := self.pool) is None:
            return connection
        try:
            pool.check_connection(connection)
        except psycopg.OperationalError:
            pool.putconn(connection)
            pool.drain()
            return super().get_new_connection(conn_params)
        return connection
