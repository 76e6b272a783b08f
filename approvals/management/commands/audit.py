import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from approvals.audit import checkpoints, exports, verify
from approvals.audit.chain import Broken, Walk
from approvals.audit.checkpoints import Checkpoint
from approvals.management import base
from approvals.notify import dispatch
from approvals.operations import installation


class Command(base.Command):
    help = "Exports and checks the audit log."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        actions.add_parser("export", help="Print the whole log as JSON Lines, ending in a signed head.")
        verify = actions.add_parser("verify", help="Check the database, or an export with no database.")
        verify.add_argument("file", nargs="?", help="An export, or - for standard input.")
        verify.add_argument(
            "--key", type=str.strip, help="Trust this key in place of the installation's. Write --key=KEY."
        )
        verify.add_argument("--checkpoints", type=Path, metavar="FILE", help="Checkpoints that were kept, one a line.")
        actions.add_parser("checkpoint", help="Print a signed statement of how far the log reaches.")
        actions.add_parser("key", help="Print the thumbprint of the key that signs exports and checkpoints.")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if not options.get("file"):
            base.require_database()
            installation.check_key()
            if connection.vendor == "sqlite":
                connection.connection.text_factory = _text_or_bytes
        try:
            if action == "verify":
                self._verify(options["file"], options["key"], _read_checkpoints(options["checkpoints"]))
            elif action == "key":
                self.stdout.write(checkpoints.own_key())
            else:
                dispatch.dispatch_backlog()
                for line in exports.lines() if action == "export" else [checkpoints.sign(verify.checkpoint())]:
                    self.stdout.write(line)
        except Broken as fault:
            raise CommandError(f"The audit log is broken. {fault}") from None

    def _verify(self, file: str | None, key: str | None, saved: list[tuple[Checkpoint, str]]) -> None:
        walk = Walk([checkpoint for checkpoint, _key in saved])
        if file:
            trusted = {key} if key is not None else {signer for _checkpoint, signer in saved} or {_own_key()}
            try:
                with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as export:
                    head, signer = exports.verify(export, walk, trusted)
            except OSError as error:
                raise CommandError(f"The export cannot be read: {error}") from None
            self.stdout.write(f"The export is whole: {walk.position} records, signed at {head.at} by the key {signer}.")
            if key is None and not saved:
                self.stdout.write("That is this installation's key.")
        elif key is not None:
            raise CommandError("--key is for an export. The database is checked with the installation's secret key.")
        else:
            verify.verify(walk)
            self.stdout.write(f"The audit log is whole: {walk.position} records are linked.")
        adopted = f", and took {walk.adopted} earlier events as they then stood" if walk.adopted else ""
        self.stdout.write(f"The chain began at {walk.began}{adopted}.")


def _own_key() -> str:
    try:
        return checkpoints.own_key()
    except ImproperlyConfigured:
        raise CommandError(
            "Anyone can sign an export with a key of their own, and no installation's key is here to compare it with. "
            "Pass what `secondkey audit key` prints on the server as --key=KEY, or kept checkpoints as --checkpoints."
        ) from None


def _text_or_bytes(stored_text: bytes) -> str | bytes:
    """Decodes a column. SQLite would fail a whole query for one text that is not UTF-8, and not just its record."""
    try:
        return stored_text.decode()
    except UnicodeDecodeError:
        return stored_text


def _read_checkpoints(path: Path | None) -> list[tuple[Checkpoint, str]]:
    if path is None:
        return []
    try:
        saved = [checkpoints.read(token) for token in path.read_text("utf-8-sig").split()]
    except (OSError, ValueError) as error:
        raise CommandError(f"The checkpoints cannot be read. {error}") from None
    if not saved:
        raise CommandError("The file of checkpoints is empty.")
    return saved
