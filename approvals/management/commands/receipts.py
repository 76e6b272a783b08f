from typing import Any

from django.core.management.base import CommandParser

from approvals.cards import receipts
from approvals.management import base


class Command(base.Command):
    help = "Changes the key that signs receipts."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        rotate = actions.add_parser("rotate", help="Sign with a new key from now on.")
        rotate.add_argument("--revoke", action="store_true", help="Withdraw all earlier keys at once.")

    def handle(self, *args: Any, revoke: bool, **options: Any) -> None:
        base.require_database()
        self.stdout.write(f"Receipts are now signed by the key {receipts.rotate_key(None, revoke=revoke)}.")
        if revoke:
            self.stdout.write("Earlier keys are withdrawn. A service may remember them for a minute.")
        else:
            self.stdout.write("The key before it stays published until its receipts have expired.")
