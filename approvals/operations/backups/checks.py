"""Checks a database that is being backed up, restored or moved: its version, its secret key and its audit chain."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from django.core.exceptions import ImproperlyConfigured
from django.db.backends.utils import CursorWrapper
from django.db.migrations.loader import MigrationLoader

from approvals.audit import verify
from approvals.audit.chain import Broken, Walk
from approvals.config import keys


class Refused(ImproperlyConfigured):
    """A backup, restore or move cannot go ahead. The message is all that the operator needs."""


@dataclass(frozen=True)
class DatabaseInfo:
    """A database's migrations and key fingerprint. They are read with SQL, since the models fit only this version."""

    migrations: frozenset[tuple[str, str]]
    key_fingerprint: str

    @classmethod
    def of(cls, cursor: sqlite3.Cursor | CursorWrapper) -> Self | None:
        cursor.execute("SELECT app, name FROM django_migrations")
        migrations = frozenset((app, name) for app, name in cursor.fetchall())
        cursor.execute("SELECT key_fingerprint FROM approvals_installation")
        return cls(migrations, row[0]) if (row := cursor.fetchone()) else None

    @property
    def is_newer(self) -> bool:
        return bool(self.migrations.difference(MigrationLoader(None).disk_migrations))

    @property
    def is_older(self) -> bool:
        return not self.migrations.issuperset(MigrationLoader(None).disk_migrations)

    def accepts_key(self, key: str) -> bool:
        return bool(key) and self.key_fingerprint in ("", keys.fingerprint(key))


def open_existing(path: Path, *, timeout: float = 20) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=timeout, isolation_level=None)


def verify_chain(*, accept_broken: bool, otherwise: str) -> str:
    """Returns a sentence about the audit chain. Refuses a broken one unless accepted, and then adds `otherwise`."""
    try:
        verify.verify(Walk())
    except Broken as fault:
        if not accept_broken:
            raise Refused(f"The audit log is broken. {fault} {otherwise} --accept-broken-log takes it so.") from None
        return f"The audit log is broken. {fault}"
    return "The audit log is whole."
