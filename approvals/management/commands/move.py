from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from approvals.config import directory, environment, keys
from approvals.management import base
from approvals.operations.backups import move

_REPORT = """\
Moved {moved.rows} rows to PostgreSQL, and every table has as many as before. {moved.chain}

Give every process these settings from now on:
  SECONDKEY_DATABASE_URL, as it is now
  {key}
  SECONDKEY_REDIS_URL, if you will run `secondkey worker`

The old database is now {old}, and is no longer served.
Delete that file once PostgreSQL has a backup. Keep the secret key."""


class Command(base.Command):
    help = "Moves the installation in SECONDKEY_DATA_DIR into the empty database at SECONDKEY_DATABASE_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--accept-broken-log", action="store_true", help="Go on if the audit log is broken.")

    def handle(self, *args: Any, accept_broken_log: bool, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set SECONDKEY_DATABASE_URL to the empty PostgreSQL database that is to be filled.")
        with base.exit_on_sigterm():
            moved = move.move(accept_broken_log=accept_broken_log)
        key = f"SECONDKEY_SECRET_KEY_FILE, naming {settings.DATA_DIR / keys.SECRET_KEY_FILE} or a copy of it"
        if environment.read().secret_key:
            key = "SECONDKEY_SECRET_KEY or SECONDKEY_SECRET_KEY_FILE, as it is now"
        self.stdout.write(_REPORT.format(moved=moved, key=key, old=settings.DATA_DIR / directory.MOVED))
