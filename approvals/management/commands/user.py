import sys
from typing import Any

from django.core.management.base import CommandParser

from approvals.management import base
from approvals.services import accounts


class Command(base.Command):
    help = "Adds a person."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(required=True).add_parser("add", help=self.help)
        add.add_argument("name")
        add.add_argument("--group", action="append", default=[], help="May be repeated. A missing group is created.")
        add.add_argument("--admin", action="store_true")
        add.add_argument("--email", default="")
        add.add_argument("--password-stdin", action="store_true", required=True, help="Read it from standard input.")

    def handle(self, *args: Any, name: str, group: list[str], admin: bool, email: str, **options: Any) -> None:
        base.require_database()
        # The sign-in form trims a password too, so one with spaces around it could never be typed.
        password = sys.stdin.readline().removeprefix("\ufeff").strip()
        user = accounts.add_user(None, name, password, groups=group, admin=admin, email=email)
        self.stdout.write(f"Added {user.username}.")
        if not group:
            self.warn(f"{user.username} is in no group, and so can decide nothing.")
