import sys
from typing import Any

from django.core.management.base import CommandParser

from admission.admin.changes import ResetFactors, SetActive, SetRole
from approvals.accounts import people
from approvals.management import base
from approvals.models import Role
from approvals.operations import admin_changes


class Command(base.Command):
    help = "Adds or changes a person. No second admin is asked."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        add = actions.add_parser("add", help="Add a person.")
        password = actions.add_parser("password", help="Set a new password, and end their sign-ins.")
        role = actions.add_parser("role", help="Give them another role.")
        deactivate = actions.add_parser("deactivate", help="End their sign-ins, and allow no more.")
        reactivate = actions.add_parser("reactivate", help="Let them sign in again.")
        factors = actions.add_parser("reset-factors", help="Remove their second factors, and end their sign-ins.")
        for each in (add, password, role, deactivate, reactivate, factors):
            each.add_argument("name")
        for each in (add, password):
            each.add_argument(
                "--password-stdin", action="store_true", required=True, help="Read it from standard input."
            )
        add.add_argument("--group", action="append", default=[], help="May be repeated. A missing group is created.")
        add.add_argument("--admin", action="store_true")
        add.add_argument("--email", default="")
        role.add_argument("role", choices=Role.values, type=str.lower)

    def handle(self, *args: Any, action: str, name: str, **options: Any) -> None:
        base.require_database()
        if action == "add":
            groups, admin, email = options["group"], options["admin"], options["email"]
            user = people.add_user(None, name, _password(), groups=groups, admin=admin, email=email)
            self.stdout.write(f"Added {user.username}.")
            if not groups:
                self.warn(f"{user.username} is in no group, and so can decide nothing.")
            return
        if action == "password":
            people.set_password(name, _password())
        elif action == "reset-factors":
            admin_changes.submit(None, ResetFactors(username=name))
        elif action == "role":
            admin_changes.submit(None, SetRole(username=name, role=options["role"]))
        else:
            admin_changes.submit(None, SetActive(username=name, active=action == "reactivate"))
        user = people.get_person(name)
        self.stdout.write(f"Saved {user.username}: {user.role}, {'active' if user.is_active else 'deactivated'}.")


def _password() -> str:
    # The sign-in form trims a password too, so one with spaces around it could never be typed.
    return sys.stdin.readline().removeprefix("\ufeff").strip()
