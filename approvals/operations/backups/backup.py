"""Backs up the data directory, even while a server is running."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from approvals.config import directory, keys
from approvals.operations.backups import archive
from approvals.operations.backups.checks import DatabaseInfo, Refused, open_existing


def back_up(path: Path) -> archive.Manifest:
    """Writes a backup. It takes any version's database, so it works between installing an upgrade and migrating."""
    directory.check_servable(settings.DATA_DIR)
    _check_free(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".secondkey-backup-", dir=path.parent) as name:
            snapshot, draft, taken_at = Path(name, "snapshot"), Path(name, "draft"), timezone.now()
            info = _copy_database(snapshot)
            manifest = archive.Manifest(taken_at=taken_at, secret_key=_key_in_directory(info))
            archive.write(draft, manifest, snapshot)
            directory.fsync(draft)
            _put_in_place(draft, path)
        directory.fsync(path.parent)
    except OSError as error:
        raise Refused(f"The backup cannot be written to {path}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise Refused(f"The database in {settings.DATA_DIR} cannot be copied to {path}: {error}.") from None
    return manifest


def _copy_database(snapshot: Path) -> DatabaseInfo:
    database = settings.DATA_DIR / keys.DATABASE_FILE
    if database.exists() and database.stat().st_size:
        with closing(open_existing(database)) as source:
            if info := DatabaseInfo.of(source.cursor()):
                snapshot.touch(mode=0o600)
                # This is one read transaction, so no writer waits. It copies no free pages, and so nothing erased.
                source.execute("VACUUM INTO ?", [str(snapshot.absolute())])
                return info
    raise Refused(f"There is no database in {settings.DATA_DIR}. Set SECONDKEY_DATA_DIR as the server has it.")


def _key_in_directory(info: DatabaseInfo) -> str:
    """Returns the data directory's key. One from the environment is left out, as its owner stores it separately."""
    with suppress(FileNotFoundError):
        if info.accepts_key(key := (settings.DATA_DIR / keys.SECRET_KEY_FILE).read_text().strip()):
            return key
    return ""


def _check_free(path: Path) -> None:
    if os.path.isdir(path):
        raise Refused(f"{path} is a directory. Name a new file in it.")
    if os.path.lexists(path):
        raise Refused(f"{path} exists already, and a backup replaces nothing. Choose another name.")


def _put_in_place(draft: Path, path: Path) -> None:
    try:
        # Unlike a rename, this fails if the name was taken meanwhile.
        path.hardlink_to(draft)
    except OSError:
        # Either the name is taken, or the file system has no hard links.
        _check_free(path)
        draft.rename(path)
