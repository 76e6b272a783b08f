"""Moves the data directory's database into PostgreSQL. At no moment can both be served."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from approvals.config import directory, environment, keys
from approvals.core import changes, pause_files
from approvals.models import append_only
from approvals.operations import installation
from approvals.operations.backups import archive, checks, table_copy
from approvals.operations.backups.checks import DatabaseInfo, Refused


@dataclass(frozen=True)
class Moved:
    rows: int
    chain: str


def move(*, accept_broken_log: bool = False) -> Moved:
    data_dir = settings.DATA_DIR
    try:
        database = _find_source(data_dir)
        with directory.lock_exclusive(data_dir), _lock_exclusively(database) as source, installation.migrating():
            _check_source(source)
            _check_target(was_interrupted=database.name == directory.MOVING)
            with transaction.atomic():
                moved = _fill_target(source, accept_broken_log)
                # Renamed before the commit, so that after a crash neither database is served rather than both.
                database = _rename(database, directory.MOVING)
            _rename(database, directory.MOVED)
    except (OSError, sqlite3.Error, DatabaseError) as error:
        raise Refused(f"The move failed: {str(error).partition(chr(10))[0]}") from None
    return moved


def _find_source(data_dir: Path) -> Path:
    if (data_dir / directory.MOVED).exists():
        raise Refused(f"The installation in {data_dir} has already moved to PostgreSQL.")
    if data_dir.is_dir() and pause_files.files_in(data_dir):
        raise Refused(f"A stop switch waits in {data_dir}. Start the server there once, so that it is recorded.")
    for name in (directory.MOVING, keys.DATABASE_FILE):
        if (data_dir / name).exists() and (data_dir / name).stat().st_size:
            return data_dir / name
    raise Refused(f"There is no database in {data_dir}. Set SECONDKEY_DATA_DIR to the installation that is to move.")


@contextmanager
def _lock_exclusively(database: Path) -> Iterator[sqlite3.Connection]:
    """Opens the database under SQLite's own lock, which also excludes commands and orphaned web processes."""
    with closing(checks.open_existing(database, timeout=2)) as source:
        try:
            # Checkpoints the WAL into the file, which can then be renamed. It fails if anyone else has that open.
            source.execute("PRAGMA journal_mode=DELETE")
            source.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Refused(directory.in_use(database.parent)) from None
            raise
        yield source


def _check_source(source: sqlite3.Connection) -> None:
    info = DatabaseInfo.of(source.cursor())
    if info and info.is_newer:
        raise archive.newer(f"The database in {settings.DATA_DIR}")
    if info is None or info.is_older:
        raise Refused("The database is out of date. First run `secondkey migrate` without SECONDKEY_DATABASE_URL.")
    if not info.accepts_key(keys.secret_key(environment.read())):
        raise Refused("This is not the installation's secret key. Set SECONDKEY_SECRET_KEY as its server has it.")


def _check_target(*, was_interrupted: bool) -> None:
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names(cursor)
        cursor.execute("SHOW server_encoding")
        (encoding,) = cursor.fetchone()
    if tables:
        hint = " If it was empty before the move that was interrupted, that move is complete: serve it."
        raise Refused(
            f"The PostgreSQL database is not empty: it has the table {tables[0]}. "
            f"Create a new one, and start no server on it before the move.{hint if was_interrupted else ''}"
        )
    if encoding != "UTF8":
        raise Refused(f"The PostgreSQL database has the encoding {encoding}. Create one with the encoding UTF8.")


def _fill_target(source: sqlite3.Connection, accept_broken_log: bool) -> Moved:
    # The `migrate` command is avoided, since it would go on to set up a new installation.
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())
    call_command("createcachetable", verbosity=0)
    rows = table_copy.copy_all(source)
    append_only.enforce()
    with connection.cursor() as cursor:
        # With no statistics, PostgreSQL would plan the checks below for empty tables.
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"ANALYZE {connection.ops.quote_name(table)}")
    changes.record("database_moved", None, rows=rows)
    chain = checks.verify_chain(accept_broken=accept_broken_log, otherwise="Nothing was moved.")
    connection.check_constraints()
    return Moved(rows, chain)


def _rename(database: Path, name: str) -> Path:
    renamed = database.rename(database.with_name(name))
    directory.fsync(database.parent)
    return renamed
