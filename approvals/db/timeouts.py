"""Lifts PostgreSQL's time-outs for work that may rightly take long. SQLite has no such time-outs."""

from contextlib import AbstractContextManager, nullcontext

from django.db import connection


def long_statements() -> AbstractContextManager[None]:
    """Wraps a command, which may read the whole history in one statement."""
    return _without("statement_timeout")


def long_waits() -> AbstractContextManager[None]:
    """Wraps a change that must not give up waiting for its lock."""
    return _without("statement_timeout", "lock_timeout")


def long_transactions() -> AbstractContextManager[None]:
    """Wraps a migration, which may also compute for a long time between two statements."""
    return _without("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout")


def _without(*names: str) -> AbstractContextManager[None]:
    return connection.without_timeouts(*names) if hasattr(connection, "without_timeouts") else nullcontext()
