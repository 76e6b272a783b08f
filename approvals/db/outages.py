"""Recognises outages of the database, including those in which it answers but cannot store anything."""

import errno
import math
import shutil
import time

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from admission.base import limits
from approvals.config import redaction

_FULL_REMEMBERED_SECONDS = 10
_DISK_FULL = "53100"

_last_full_at = -math.inf


class ReadOnly(OperationalError):
    """The database refuses writes, as a standby does. psycopg calls that an internal error, but it is an outage."""


def is_outage(error: BaseException | None) -> bool:
    """Checks the error's causes too, since Django's sessions report a failed write as another exception."""
    return any(isinstance(each, OperationalError | InterfaceError) for each in redaction.with_causes(error))


def is_caused_by_full_disk(error: BaseException) -> bool:
    for each in redaction.with_causes(error):
        if getattr(each, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or getattr(each, "sqlstate", "") == _DISK_FULL:
            return True
        name = getattr(each, "sqlite_errorname", "")
        # With no room for the files beside its database, SQLite reports only that it could not write or open them.
        if name == "SQLITE_FULL" or (name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")) and _lacks_room()):
            return True
    return False


def _lacks_room() -> bool:
    return shutil.disk_usage(settings.DATA_DIR).free < limits.BODY_BYTES


def note_full() -> None:
    """Remembers that PostgreSQL has just reported a full disk."""
    global _last_full_at
    _last_full_at = time.monotonic()


def require_writable() -> None:
    """Raises `ReadOnly` unless PostgreSQL accepts writes."""
    with connection.cursor() as cursor:
        # It locks no row, and only a server that may write accepts it.
        cursor.execute("SELECT 1 FROM approvals_installation WHERE false FOR UPDATE")


def fault() -> str | None:
    """Says why cards cannot be stored, if so. A test write would mislead, since small ones fit for much longer."""
    if connection.vendor == "sqlite":
        is_full = _lacks_room()
    else:
        is_full = time.monotonic() - _last_full_at < _FULL_REMEMBERED_SECONDS
        try:
            require_writable()
        except ReadOnly:
            return "The database is read-only."
    return "The database's disk is full." if is_full else None
