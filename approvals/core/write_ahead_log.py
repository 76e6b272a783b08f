"""Empties SQLite's write-ahead log after an erasure, since it contains earlier copies of the erased pages.

SQLite up to 3.51.2 can lose commits when a checkpoint races a write. So a checkpoint is forced only after an erasure,
and only while no other thread of this process can write.
"""

import logging

from django.db import OperationalError, connection
from django.db.models import F
from django.db.models.functions import Greatest

from approvals.db import locks
from approvals.models import Installation

logger = logging.getLogger(__name__)

# Writers wait while the checkpoint waits for a reader, so it does not wait long.
_READER_WAIT_SECONDS = 0.2


def note_erasure() -> None:
    """Notes that the log must be emptied. Call it in the erasure's transaction, so that a crash cannot lose that."""
    if connection.vendor == "sqlite":
        Installation.objects.update(erasures_in_wal=F("erasures_in_wal") + 1)


def empty() -> None:
    """Empties the log if an erasure is in it. If a long read prevents that, the next tidying tries again."""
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
    with locks.sqlite_busy_timeout(_READER_WAIT_SECONDS), connection.cursor() as cursor:
        [(was_busy, _pages, _copied)] = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    return not was_busy
