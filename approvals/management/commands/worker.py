import signal
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from approvals.management import base, running


class Command(base.Command):
    help = "Runs Celery's worker and beat, on Redis. Several may run."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("A worker needs SECONDKEY_REDIS_URL. Without Redis, `secondkey serve` runs its own.")
        running.exit_on_signals()
        running.make_database_ready()
        with running.celery_in_threads():
            self.stdout.write("The worker is running.")
            self.stdout.flush()
            signal.pause()
