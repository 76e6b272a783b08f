from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from approvals.cards import copies, erasure, records
from approvals.config import directory
from approvals.core import search_filters, write_ahead_log
from approvals.management import base
from approvals.models import Card
from approvals.operations import installation


class Command(base.Command):
    help = "Erases what was written on one card, for good. An open card is stopped."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("card", help="Its id, or the address of its page.")
        parser.add_argument("--reason", required=True, help="It stays in the audit log, so do not quote the secret.")

    def handle(self, *args: Any, card: str, reason: str, **options: Any) -> None:
        base.require_database()
        installation.check_key()
        try:
            target = Card.objects.get(id=UUID(search_filters.card_id_in(card)))
        except (ValueError, Card.DoesNotExist):
            raise CommandError("There is no such card. Give its whole id, or the address of its page.") from None
        values = copies.search_terms(records.latest_documents(target))
        erasure.erase(target.id, None, reason, empty_log=False)
        self.stdout.write(f"The content of card {target.id} is erased. A secret that it held must still be rotated.")
        if connection.vendor == "sqlite":
            self._empty_log()
        if same_action := erasure.with_same_action(target).count():
            self.warn(f"Other cards of this agent that hold the same arguments: {same_action}.")
        self._warn_of(copies.find(values, target))

    def _warn_of(self, others: copies.Copies) -> None:
        for name, ids in others.by_name.items():
            more = ", and more" if len(ids) > copies.CARDS_FOR_A_VALUE else ""
            # The name is quoted, so that an agent's text cannot steer the terminal.
            self.warn(f"The value of {name!r} is also on {', '.join(map(str, ids[: copies.CARDS_FOR_A_VALUE]))}{more}.")
        if not others.is_complete:
            self.warn("Only the latest cards were compared. Search the history for a value to find it on older cards.")

    def _empty_log(self) -> None:
        """Empties SQLite's write-ahead log, unless a server runs: only it can keep its writers from racing that."""
        try:
            with directory.lock_exclusive(settings.DATA_DIR):
                write_ahead_log.empty()
        except ImproperlyConfigured:
            self.stdout.write("The running server empties SQLite's write-ahead log within a minute.")
