"""SQLite keeps earlier copies of pages in its write-ahead log, so an erasure is complete only once that is emptied.

SQLite up to 3.51.2 can lose commits when a checkpoint races a write. So we make one only after an erasure, and only
while no other thread of this process can write.
"""

import logging

from django.db import OperationalError, connection
from django.db.models import F
from django.db.models.functions import Greatest

from approvals.db import locks
from approvals.models import Installation

logger = logging.getLogger(__name__)

# Writers wait while the checkpoint waits for a reader, so it does not wait long.
_READERS_WAITED_FOR_MS = 200


def note_erasure() -> None:
    """In the erasure's own transaction, so that a crash before the checkpoint does not lose it."""
    if connection.vendor == "sqlite":
        Installation.objects.update(erasures_in_wal=F("erasures_in_wal") + 1)


def empty() -> None:
    """If a long read is in the way, the next tidying tries again."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    if not (erasures := Installation.objects.values_list("erasures_in_wal", flat=True).first()):
        return
    try:
        with locks.sqlite_write_lock():
            if _checkpoint():
                # Not simply zero: a command may have erased another card since.
                Installation.objects.update(erasures_in_wal=Greatest(F("erasures_in_wal") - erasures, 0))
    except OperationalError as error:
        logger.warning("SQLite's write-ahead log is left to the next tidying: %s", error)


def _checkpoint() -> bool:
    with connection.cursor() as cursor:
        [(patience,)] = cursor.execute("PRAGMA busy_timeout").fetchall()
        cursor.execute(f"PRAGMA busy_timeout={_READERS_WAITED_FOR_MS}")
        try:
            [(was_busy, _pages, _copied)] = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        finally:
            cursor.execute(f"PRAGMA busy_timeout={patience}")
    return not was_busy
