from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.core.management.commands import migrate
from django.db import IntegrityError

from approvals.config import environment
from approvals.management.base import plain_errors
from approvals.operations import installation, key_rotation


class Command(migrate.Command):
    help = "Creates or upgrades the database. A new one gets the starter matrix and the group 'reviewers'."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--accept-new-key",
            action="store_true",
            help="Take this secret key in place of the one that the database knows. Signs everyone out. "
            "Give the old one in SECONDKEY_OLD_SECRET_KEY, or the stored secrets are lost.",
        )

    def execute(self, *args: Any, **options: Any) -> Any:
        # The lock covers Django's checks too, which open the database.
        with plain_errors(), installation.migrating():
            return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            super().handle(*args, **options)
        except IntegrityError as error:
            # Only its first line, since PostgreSQL goes on to quote the row.
            cause = str(error).partition("\n")[0]
            raise CommandError(f"The database is damaged, so the upgrade stopped: {cause}") from None
        if installation.is_ready():
            if options["accept_new_key"]:
                self._report_new_key(key_rotation.accept_new_key(environment.old_secret_key()))
            installation.check_key()

    def _report_new_key(self, result: key_rotation.RotationResult | None) -> None:
        if result is None:
            self.stdout.write("The secret key was not changed: this is the one that the database knows.")
            return
        self.stdout.write("The secret key is changed, and everyone is signed out. Start every process with it.")
        self.stdout.write(f"The audit key is now {result.new_audit_key}.")
        if result.old_audit_key:
            self.stdout.write(f"It was {result.old_audit_key}. Secrets that were encrypted again: {result.resealed}.")
        else:
            self.stderr.write("Warning: without SECONDKEY_OLD_SECRET_KEY, the audit log was taken as it stands.")
        if result.hashed_again:
            self.stderr.write(
                "Warning: the key of the stored hashes was lost too. Standing approvals have ended, and an erased "
                "card that is unsettled blocks every call of its tool until someone settles it."
            )
        if result.tampered:
            self.stderr.write("Warning: the audit log was tampered with. Run `secondkey audit verify`.")
        if result.lost:
            self.stderr.write(
                "\n  ".join(["Warning: these cannot be read now, and must be entered again:", *result.lost])
            )
