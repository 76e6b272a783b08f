"""Restores a backup. The database gets the name that a server opens only after its approvals are void."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection

from approvals.config import directory, environment, keys
from approvals.models import Installation
from approvals.operations import installation
from approvals.operations.backups import archive, checks, invalidation
from approvals.operations.backups.checks import Origin, Refused

# The database last: while it is there, the directory is known to be that of an unfinished restore.
_UNFINISHED = (
    keys.SECRET_KEY_FILE,
    installation.MIGRATION_LOCK,
    *(f"{directory.RESTORING}-{part}" for part in ("wal", "shm", "journal")),
    directory.RESTORING,
)
_LOST_KEY = "If that key is lost or leaked, --accept-new-key goes on with a new one."


@dataclass(frozen=True)
class Accepting:
    new_key: bool = False
    broken_log: bool = False


@dataclass(frozen=True)
class Restored:
    voided: invalidation.Voided
    chain: str


def from_file(path: Path, accepting: Accepting) -> Restored:
    place = settings.DATA_DIR
    try:
        with _empty(place) as staged:
            manifest = archive.unpack(path, staged)
            origin, given = _inspect(staged, path), environment.read().secret_key
            key = _choose_key(origin, given, manifest.secret_key, accepting)
            with _working_on(staged, key):
                _migrate(accepting)
                voided = invalidation.void(manifest.taken_at)
                chain = checks.chain_verdict(accept_broken=accepting.broken_log, otherwise="Nothing was restored.")
            if key == manifest.secret_key or not given:
                (key_file := place / keys.SECRET_KEY_FILE).touch(mode=0o600)
                key_file.write_text(key)
                directory.flush(key_file)
            directory.flush(staged)
            directory.flush(place)
            staged.rename(place / keys.DATABASE_FILE)
            directory.flush(place)
    except (OSError, DatabaseError) as error:
        raise Refused(f"{path} cannot be restored into {place}: {error}") from None
    return Restored(voided, chain)


def in_place(accepting: Accepting) -> Restored:
    """For a database that another tool has put back."""
    is_embedded = connection.vendor == "sqlite"
    nothing = Refused("This database holds no installation. Put the backup into it first, or check the settings.")
    if is_embedded and not (settings.DATA_DIR / keys.DATABASE_FILE).exists():
        raise nothing
    with directory.alone_in(settings.DATA_DIR) if is_embedded else nullcontext():
        with connection.cursor() as cursor:
            has_tables = Installation._meta.db_table in connection.introspection.table_names(cursor)
            origin = Origin.of(cursor) if has_tables else None
        if origin is None:
            raise nothing
        if origin.is_newer:
            raise archive.newer("This database")
        if not (key := keys.secret_key(environment.read())):
            raise Refused("Set SECONDKEY_SECRET_KEY or SECONDKEY_SECRET_KEY_FILE as the server had it.")
        _choose_key(origin, key, "", accepting)
        _migrate(accepting)
        voided = invalidation.void(invalidation.last_record())
        chain = checks.chain_verdict(accept_broken=accepting.broken_log, otherwise="Its approvals are void.")
        return Restored(voided, chain)


@contextmanager
def _empty(place: Path) -> Iterator[Path]:
    """Gives the file for the database. A failure leaves the directory as empty, or as missing, as it was."""
    missing = [each for each in (place, *place.parents) if not each.exists()]
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    with directory.alone_in(place):
        # The root of a file system of its own has this folder.
        found = set(os.listdir(place)) - {"lost+found"}
        if others := found.difference(_UNFINISHED) if directory.RESTORING in found else found:
            raise Refused(
                f"The data directory {place} is not empty: it holds {min(others)}. "
                "Move it aside, or set SECONDKEY_DATA_DIR to a new one."
            )
        _clear(place)
        try:
            (staged := place / directory.RESTORING).touch(mode=0o600)
            yield staged
        except BaseException:
            if not (place / keys.DATABASE_FILE).exists():
                _clear(place)
                with suppress(OSError):
                    for each in missing:
                        each.rmdir()
            raise


def _clear(place: Path) -> None:
    for name in _UNFINISHED:
        (place / name).unlink(missing_ok=True)


def _inspect(database: Path, path: Path) -> Origin:
    try:
        with closing(checks.open_existing(database)) as found:
            is_sound = found.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            origin = Origin.of(found.cursor()) if is_sound else None
    except sqlite3.DatabaseError:
        origin = None
    if origin is None:
        raise archive.damaged(path)
    if origin.is_newer:
        raise archive.newer(path)
    return origin


def _choose_key(origin: Origin, given: str, in_backup: str, accepting: Accepting) -> str:
    if accepting.new_key:
        return given or secrets.token_urlsafe(48)
    if origin.takes(given or in_backup):
        return given or in_backup
    if not given:
        raise Refused(f"This backup does not hold its secret key. Set SECONDKEY_SECRET_KEY to it. {_LOST_KEY}")
    remedy = (
        "Unset SECONDKEY_SECRET_KEY to use the one in the backup" if in_backup else "Set SECONDKEY_SECRET_KEY to it"
    )
    raise Refused(f"This backup was made under another secret key. {remedy}. {_LOST_KEY}")


@contextmanager
def _working_on(database: Path, key: str) -> Iterator[None]:
    """The settings were read when there was neither a database nor a key."""
    connection.close()
    before = connection.settings_dict["NAME"], keys.secret_key(environment.read())
    connection.settings_dict["NAME"], settings.SECRET_KEY = database, key
    try:
        yield
        with connection.cursor() as cursor:
            # The log is found by the file's name, so nothing may be left in it when that changes.
            cursor.execute("PRAGMA journal_mode=DELETE")
    finally:
        connection.close()
        connection.settings_dict["NAME"], settings.SECRET_KEY = before


def _migrate(accepting: Accepting) -> None:
    call_command("migrate", verbosity=0, accept_new_key=accepting.new_key)
