"""Copies SQLite's tables into PostgreSQL's, as stored and in batches. No model's code touches a value."""

import sqlite3
import sys
from datetime import timedelta
from typing import Any

import psycopg
from django.core.management.color import no_style
from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.db.migrations.recorder import MigrationRecorder

from approvals.operations.backups.checks import Refused

_BATCH_BYTES = 4 * 2**20
_quoted = connection.ops.quote_name


def copy_all(source: sqlite3.Connection) -> int:
    """Inside a transaction, since rows come before those that they refer to. Returns how many there are."""
    with connection.cursor() as cursor:
        # The target has its own record of the same migrations.
        migrations_table = MigrationRecorder.Migration._meta.db_table
        tables = sorted(set(connection.introspection.table_names(cursor)) - {migrations_table})
        # A migration may have added rows, which the source has too.
        connection.check_constraints()
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        for table in tables:
            _copy(source, cursor, table)
            _continue_ids(source, cursor, table)
        connection.check_constraints()
        return sum(_compare_counts(source, cursor, table) for table in tables)


def _copy(source: sqlite3.Connection, cursor: CursorWrapper, table: str) -> None:
    """PostgreSQL reads SQLite's spelling of times (Django has both in UTC), truth values, UUIDs and JSON."""
    columns = connection.introspection.get_table_description(cursor, table)
    interval = psycopg.postgres.types["interval"].oid
    durations = [at for at, each in enumerate(columns) if each.type_code == interval]
    names = [_quoted(each.name) for each in columns]
    # With its table, or SQLite would take the quoted name of a missing column for a text.
    rows = source.execute(f"SELECT {', '.join(f't.{each}' for each in names)} FROM {_quoted(table)} t")
    try:
        while batch := _next_batch(rows):
            with cursor.copy(f"COPY {_quoted(table)} ({', '.join(names)}) FROM STDIN") as target:
                for row in batch:
                    for at in durations:
                        row[at] = None if row[at] is None else timedelta(microseconds=row[at])
                    target.write_row(row)
    except psycopg.Error as error:
        # The whole message would quote the row.
        cause = error.diag.message_primary or error
        raise Refused(f"PostgreSQL did not take the table {table}: {cause}. Nothing was moved.") from None


def _next_batch(rows: sqlite3.Cursor) -> list[list[Any]]:
    """In one long COPY, the client library would hold all that the server has not yet read."""
    batch, size = [], 0
    while size < _BATCH_BYTES and (row := rows.fetchone()):
        batch.append(list(row))
        size += sum(map(sys.getsizeof, row))
    return batch


def _continue_ids(source: sqlite3.Connection, cursor: CursorWrapper, table: str) -> None:
    """After the last id ever given, and not the highest that is left: a blocked card waits for a claim's id to go."""
    given = source.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = ?", [table]).fetchone()[0] or 0
    for sequence in connection.introspection.get_sequences(cursor, table):
        highest = source.execute(f"SELECT max({_quoted(sequence['column'])}) FROM {_quoted(table)}").fetchone()[0]
        next_id = max(given, highest or 0) + 1
        cursor.execute("SELECT setval(%s::regclass, %s, false)", [_quoted(sequence["name"]), next_id])


def _compare_counts(source: sqlite3.Connection, cursor: CursorWrapper, table: str) -> int:
    cursor.execute(counting := f"SELECT count(*) FROM {_quoted(table)}")
    here, there = source.execute(counting).fetchone()[0], cursor.fetchone()[0]
    if here != there:
        raise Refused(f"The table {table} has {here} rows, and PostgreSQL got {there}. Nothing was moved.")
    return int(here)
