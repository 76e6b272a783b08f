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
    """Copies all rows and returns their number. Call it in a transaction, since foreign keys may point ahead."""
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
    """Copies one table. PostgreSQL reads SQLite's format for times (both are UTC), booleans, UUIDs and JSON."""
    columns = connection.introspection.get_table_description(cursor, table)
    interval = psycopg.postgres.types["interval"].oid
    durations = [at for at, each in enumerate(columns) if each.type_code == interval]
    names = [_quoted(each.name) for each in columns]
    # Each name is qualified, since SQLite would take the quoted name of a missing column for a string.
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
    """Reads a few megabytes of rows. In one long COPY, psycopg would buffer all that the server has not yet read."""
    batch, size = [], 0
    while size < _BATCH_BYTES and (row := rows.fetchone()):
        batch.append(list(row))
        size += sum(map(sys.getsizeof, row))
    return batch


def _continue_ids(source: sqlite3.Connection, cursor: CursorWrapper, table: str) -> None:
    """Continues each sequence after the last id ever issued, since blocked cards refer to deleted blocks by id."""
    last_issued = source.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = ?", [table]).fetchone()[0] or 0
    for sequence in connection.introspection.get_sequences(cursor, table):
        highest = source.execute(f"SELECT max({_quoted(sequence['column'])}) FROM {_quoted(table)}").fetchone()[0]
        next_id = max(last_issued, highest or 0) + 1
        cursor.execute("SELECT setval(%s::regclass, %s, false)", [_quoted(sequence["name"]), next_id])


def _compare_counts(source: sqlite3.Connection, cursor: CursorWrapper, table: str) -> int:
    cursor.execute(count_sql := f"SELECT count(*) FROM {_quoted(table)}")
    expected, copied = source.execute(count_sql).fetchone()[0], cursor.fetchone()[0]
    if expected != copied:
        raise Refused(f"The table {table} has {expected} rows, and PostgreSQL got {copied}. Nothing was moved.")
    return int(expected)
