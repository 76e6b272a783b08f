"""`secondkey worker`: the background process of an installation with Redis."""

import os
import signal
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from approvals.management import base, running
from approvals.worker import beat


class Command(base.Command):
    help = "Runs Celery's worker and beat, on Redis. Several may run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--heartbeat", type=Path, metavar="FILE", help="Touch this file at every beat.")

    def handle(self, *args: Any, heartbeat: Path | None, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("A worker needs SECONDKEY_REDIS_URL. Without Redis, `secondkey serve` runs its own.")
        running.refuse_unsafe_settings()
        if heartbeat:
            _touch_at_every_beat(heartbeat)
        running.exit_on_signals()
        running.make_database_ready()
        with running.celery_in_threads():
            self.stdout.write("The worker is running.")
            self.stdout.flush()
            # Not `signal.pause()`: any thread may take the signal, and only this one runs its handler, once awake.
            signalled, writer = os.pipe()
            os.set_blocking(writer, False)
            signal.set_wakeup_fd(writer)
            while True:
                os.read(signalled, 1)


def _touch_at_every_beat(path: Path) -> None:
    try:
        path.touch()
        # Old until the first beat, so that a worker that is still migrating does not look healthy.
        os.utime(path, (0, 0))
    except OSError as error:
        raise CommandError(f"The heartbeat cannot be written: {error}") from None
    beat.checked.connect(lambda **_details: path.touch(), weak=False)
