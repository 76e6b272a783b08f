"""The settings that every connection to PostgreSQL gets, whatever the server's or the role's defaults are."""

from collections.abc import Iterable
from typing import Any

import psycopg

_DEFAULTS = {
    # A frozen process loses its locks before those who wait for them give up.
    "idle_in_transaction_session_timeout": "10s",
    "lock_timeout": "15s",
    "statement_timeout": "60s",
    # The server drops the connections of a machine that has gone, or that has stopped reading.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25s",
}

# The source 'client' is the `options` of the database's URL, where the operator may choose other values.
_CONFIGURE = """
    SELECT name, set_config(name, CASE source WHEN 'client' THEN setting ELSE wanted END, false)
    FROM unnest(%s::text[], %s::text[]) AS defaults (name, wanted) JOIN pg_settings USING (name)
"""
_SET = "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) AS given (name, value)"


def configure(connection: psycopg.Connection[Any]) -> None:
    """Applies the settings with SET, since connection poolers refuse start-up options."""
    # At a higher level, a transaction would read the data as it was before it waited for its locks.
    connection.execute("SET default_transaction_isolation = 'read committed'")
    chosen = connection.execute(_CONFIGURE, [list(_DEFAULTS), list(_DEFAULTS.values())]).fetchall()
    vars(connection)["configured"] = dict(chosen)


def lift(connection: psycopg.Connection[Any], lifted: Iterable[str]) -> None:
    """Turns these time-outs off, and the others on."""
    configured = vars(connection)["configured"] | dict.fromkeys(lifted, "0")
    connection.execute(_SET, [list(configured), list(configured.values())])
