"""Backs up the data directory beside a running server."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from approvals.config import directory, keys
from approvals.operations.backups import archive
from approvals.operations.backups.checks import Origin, Refused, open_existing


def back_up(path: Path) -> archive.Manifest:
    """Of any version's database, so that it still works between installing an upgrade and migrating."""
    directory.check_servable(settings.DATA_DIR)
    _check_free(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".secondkey-backup-", dir=path.parent) as name:
            snapshot, draft, taken_at = Path(name, "snapshot"), Path(name, "draft"), timezone.now()
            origin = _copy_database(snapshot)
            manifest = archive.Manifest(taken_at=taken_at, secret_key=_key_in_directory(origin))
            archive.write(draft, manifest, snapshot)
            directory.flush(draft)
            _put_in_place(draft, path)
        directory.flush(path.parent)
    except OSError as error:
        raise Refused(f"The backup cannot be written to {path}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise Refused(f"The database in {settings.DATA_DIR} cannot be copied to {path}: {error}.") from None
    return manifest


def _copy_database(snapshot: Path) -> Origin:
    database = settings.DATA_DIR / keys.DATABASE_FILE
    if database.exists() and database.stat().st_size:
        with closing(open_existing(database)) as source:
            if origin := Origin.of(source.cursor()):
                snapshot.touch(mode=0o600)
                # One reading transaction, for which no writer waits. Free pages, and what was erased, stay behind.
                source.execute("VACUUM INTO ?", [str(snapshot.absolute())])
                return origin
    raise Refused(f"There is no database in {settings.DATA_DIR}. Set SECONDKEY_DATA_DIR as the server has it.")


def _key_in_directory(origin: Origin) -> str:
    """Never one from the environment, which its owner has chosen to keep apart from the data."""
    with suppress(FileNotFoundError):
        if origin.takes(key := (settings.DATA_DIR / keys.SECRET_KEY_FILE).read_text().strip()):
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
        # Or the file system has no links.
        _check_free(path)
        draft.rename(path)
