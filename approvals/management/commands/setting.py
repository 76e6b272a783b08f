from typing import Any

from django.core.management.base import CommandParser

from admission.administration import SetSecondAdmin
from approvals.management import base
from approvals.selectors.proposals import needs_second_admin
from approvals.services import proposals


class Command(base.Command):
    help = "Shows or changes whether an admin's changes wait for a second admin."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", choices=["second-admin"], type=str.lower)
        parser.add_argument("value", choices=["on", "off"], type=str.lower, nargs="?")

    def handle(self, *args: Any, value: str | None, **options: Any) -> None:
        base.require_database()
        if value:
            proposals.submit(None, SetSecondAdmin(on=value == "on"))
        self.stdout.write(f"The second admin is {'on' if needs_second_admin() else 'off'}.")
