"""Whether the database can store anything, beyond whether it answers."""

import math
import shutil
import time

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from admission import limits
from approvals.config import redaction

_FULL_REMEMBERED_SECONDS = 10

_found_full_at = -math.inf


class ReadOnly(OperationalError):
    """As a standby is. psycopg calls that an internal error, but it is an outage, and worth another try."""


def is_outage(error: BaseException | None) -> bool:
    """Django's sessions report a failed write as another exception."""
    return any(isinstance(each, OperationalError | InterfaceError) for each in redaction.with_causes(error))


def note_full() -> None:
    global _found_full_at
    _found_full_at = time.monotonic()


def fault() -> str | None:
    """A small write, such as the sweep's, can go on fitting long after cards have stopped to."""
    if connection.vendor == "sqlite":
        is_full = shutil.disk_usage(settings.DATA_DIR).free < limits.BODY_BYTES
    else:
        is_full = time.monotonic() - _found_full_at < _FULL_REMEMBERED_SECONDS
        try:
            with connection.cursor() as cursor:
                # It locks no row, and only a server that may write accepts it.
                cursor.execute("SELECT 1 FROM approvals_installation WHERE false FOR UPDATE")
        except ReadOnly:
            return "The database is read-only."
    return "The database's disk is full." if is_full else None
