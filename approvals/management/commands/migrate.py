from typing import Any

from django.core.management.base import CommandParser
from django.core.management.commands import migrate

from approvals.management.base import plain_errors
from approvals.services import installation


class Command(migrate.Command):
    help = "Creates or upgrades the database. A new one gets the starter matrix and the group 'reviewers'."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--accept-new-key",
            action="store_true",
            help="Take this secret key in place of the one that the database knows. Signs everyone out.",
        )

    def execute(self, *args: Any, **options: Any) -> Any:
        # Around Django's checks too, which open the database.
        with plain_errors(), installation.migrating():
            return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **options)
        if installation.is_ready():
            installation.check_key(accept_new=options["accept_new_key"])
