"""Whether the database can store anything, beyond whether it answers."""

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

_found_full_at = -math.inf


class ReadOnly(OperationalError):
    """As a standby is. psycopg calls that an internal error, but it is an outage, and worth another try."""


def is_outage(error: BaseException | None) -> bool:
    """Django's sessions report a failed write as another exception."""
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
    global _found_full_at
    _found_full_at = time.monotonic()


def require_writable() -> None:
    """On PostgreSQL. Raises `ReadOnly`."""
    with connection.cursor() as cursor:
        # It locks no row, and only a server that may write accepts it.
        cursor.execute("SELECT 1 FROM approvals_installation WHERE false FOR UPDATE")


def fault() -> str | None:
    """A small write, such as the sweep's, can go on fitting long after cards have stopped to."""
    if connection.vendor == "sqlite":
        is_full = _lacks_room()
    else:
        is_full = time.monotonic() - _found_full_at < _FULL_REMEMBERED_SECONDS
        try:
            require_writable()
        except ReadOnly:
            return "The database is read-only."
    return "The database's disk is full." if is_full else None
