"""Restores a backup. The database gets the name that a server opens only after its approvals are void."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection

from approvals.cards import failovers
from approvals.config import directory, environment, keys
from approvals.models import Installation
from approvals.operations import installation
from approvals.operations.backups import archive, checks, invalidation
from approvals.operations.backups.checks import DatabaseInfo, Refused

# What an interrupted restore leaves. The database is deleted last, since it identifies such a directory.
_UNFINISHED_FILES = (
    keys.SECRET_KEY_FILE,
    installation.MIGRATION_LOCK,
    *(f"{directory.RESTORING}-{part}" for part in ("wal", "shm", "journal")),
    directory.RESTORING,
)
_NO_INSTALLATION = "This database holds no installation. Put the backup into it first, or check the settings."
_LOST_KEY_HINT = "If that key is lost or leaked, --accept-new-key goes on with a new one."


@dataclass(frozen=True)
class Overrides:
    """The problems that the operator has chosen to accept."""

    new_key: bool = False
    broken_log: bool = False


@dataclass(frozen=True)
class Restored:
    voided: invalidation.Voided
    chain: str


def from_file(path: Path, overrides: Overrides) -> Restored:
    """Restores a backup file into the data directory, which must be empty."""
    data_dir = settings.DATA_DIR
    try:
        with _staging_file(data_dir) as staged:
            manifest = archive.unpack(path, staged)
            info, configured = _inspect(staged, path), environment.read().secret_key
            key = _choose_key(info, configured, manifest.secret_key, overrides)
            with _using_database(staged, key):
                restored = _finish(manifest.taken_at, overrides, if_broken="Nothing was restored.")
            if key == manifest.secret_key or not configured:
                (key_file := data_dir / keys.SECRET_KEY_FILE).touch(mode=0o600)
                key_file.write_text(key)
                directory.fsync(key_file)
            directory.fsync(staged)
            directory.fsync(data_dir)
            staged.rename(data_dir / keys.DATABASE_FILE)
            directory.fsync(data_dir)
    except (OSError, DatabaseError) as error:
        raise Refused(f"{path} cannot be restored into {data_dir}: {error}") from None
    return restored


def in_place(overrides: Overrides) -> Restored:
    """Completes the restore of a database that another tool has put back."""
    is_embedded = connection.vendor == "sqlite"
    if is_embedded and not (settings.DATA_DIR / keys.DATABASE_FILE).exists():
        raise Refused(_NO_INSTALLATION)
    with directory.lock_exclusive(settings.DATA_DIR) if is_embedded else nullcontext():
        with connection.cursor() as cursor:
            has_tables = Installation._meta.db_table in connection.introspection.table_names(cursor)
            info = DatabaseInfo.of(cursor) if has_tables else None
        if info is None:
            raise Refused(_NO_INSTALLATION)
        if info.is_newer:
            raise archive.newer("This database")
        if not (key := keys.secret_key(environment.read())):
            raise Refused("Set SECONDKEY_SECRET_KEY or SECONDKEY_SECRET_KEY_FILE as the server had it.")
        _choose_key(info, key, "", overrides)
        return _finish(None, overrides, if_broken="Its approvals are void.")


@contextmanager
def _staging_file(data_dir: Path) -> Iterator[Path]:
    """Yields the file to restore into. A failure leaves the directory as empty, or as missing, as it was."""
    missing = [each for each in (data_dir, *data_dir.parents) if not each.exists()]
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with directory.lock_exclusive(data_dir):
        # The root of a file system of its own has this folder.
        names = set(os.listdir(data_dir)) - {"lost+found"}
        if others := names.difference(_UNFINISHED_FILES) if directory.RESTORING in names else names:
            raise Refused(
                f"The data directory {data_dir} is not empty: it holds {min(others)}. "
                "Move it aside, or set SECONDKEY_DATA_DIR to a new one."
            )
        _clear(data_dir)
        try:
            (staged := data_dir / directory.RESTORING).touch(mode=0o600)
            yield staged
        except BaseException:
            if not (data_dir / keys.DATABASE_FILE).exists():
                _clear(data_dir)
                with suppress(OSError):
                    for each in missing:
                        each.rmdir()
            raise


def _clear(data_dir: Path) -> None:
    for name in _UNFINISHED_FILES:
        (data_dir / name).unlink(missing_ok=True)


def _inspect(database: Path, path: Path) -> DatabaseInfo:
    try:
        with closing(checks.open_existing(database)) as opened:
            is_sound = opened.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            info = DatabaseInfo.of(opened.cursor()) if is_sound else None
    except sqlite3.DatabaseError:
        info = None
    if info is None:
        raise archive.damaged(path)
    if info.is_newer:
        raise archive.newer(path)
    return info


def _choose_key(info: DatabaseInfo, configured: str, in_backup: str, overrides: Overrides) -> str:
    if overrides.new_key:
        return configured or secrets.token_urlsafe(48)
    if info.accepts_key(configured or in_backup):
        return configured or in_backup
    if not configured:
        raise Refused(f"This backup does not hold its secret key. Set SECONDKEY_SECRET_KEY to it. {_LOST_KEY_HINT}")
    remedy = (
        "Unset SECONDKEY_SECRET_KEY to use the one in the backup" if in_backup else "Set SECONDKEY_SECRET_KEY to it"
    )
    raise Refused(f"This backup was made under another secret key. {remedy}. {_LOST_KEY_HINT}")


@contextmanager
def _using_database(database: Path, key: str) -> Iterator[None]:
    """Points Django at this database and key, since neither existed when the settings were read."""
    connection.close()
    before = connection.settings_dict["NAME"], keys.secret_key(environment.read())
    connection.settings_dict["NAME"], settings.SECRET_KEY = database, key
    try:
        yield
        with connection.cursor() as cursor:
            # SQLite finds the WAL by the database's name, so it must be empty before the rename.
            cursor.execute("PRAGMA journal_mode=DELETE")
    finally:
        connection.close()
        connection.settings_dict["NAME"], settings.SECRET_KEY = before


def _finish(taken_at: datetime | None, overrides: Overrides, *, if_broken: str) -> Restored:
    call_command("migrate", verbosity=0, accept_new_key=overrides.new_key)
    voided = invalidation.void(taken_at or failovers.last_event_time())
    return Restored(voided, checks.verify_chain(accept_broken=overrides.broken_log, otherwise=if_broken))
