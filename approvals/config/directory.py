"""Locks the data directory, and refuses to serve one that is in the middle of a restore or a move."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

# The database has one of these names whenever serving it could spend an approval twice.
RESTORING = "restoring.partial"
MOVING = "moving-to-postgresql"
MOVED = "moved-to-postgresql"

_NOT_SERVED = {
    RESTORING: "A restore into {} has not finished. If it was interrupted, run `secondkey restore` again.",
    MOVING: "A move from {} to PostgreSQL has not finished. If it was interrupted, run `secondkey move` again.",
    MOVED: "The installation in {} has moved to PostgreSQL. Set SECONDKEY_DATABASE_URL.",
}


def check_servable(directory: Path) -> None:
    for name, text in _NOT_SERVED.items():
        if os.path.exists(directory / name):
            raise ImproperlyConfigured(text.format(directory))


def lock_shared(directory: Path) -> None:
    """Takes a server's shared lock, which lasts until its process ends."""
    _lock(directory, fcntl.LOCK_SH, f"A restore or a move is at work in {directory}.")
    check_servable(directory)


@contextmanager
def lock_exclusive(directory: Path) -> Iterator[None]:
    """Takes the exclusive lock, and raises if a server or another command uses the directory."""
    descriptor = _lock(directory, fcntl.LOCK_EX, in_use(directory))
    try:
        yield
    finally:
        os.close(descriptor)


def in_use(directory: Path) -> str:
    return f"The data directory {directory} is in use. Stop the server, and any other command, first."


def fsync(path: Path) -> None:
    """Flushes a file's bytes or a directory's names to the disk, so that they outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _lock(directory: Path, kind: int, refusal: str) -> int:
    """Locks the directory itself and no file in it, so that an empty one stays empty."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise ImproperlyConfigured(refusal) from None
    return descriptor
