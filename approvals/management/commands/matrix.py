import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from admission import limits, matrix_checks
from admission.matrix import Matrix
from approvals.management import base
from approvals.selectors import policy
from approvals.services import matrices


class Command(base.Command):
    help = "Works with the approval matrix as a YAML file."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        check = actions.add_parser("check", help="Say whether the file would be accepted. Needs no database.")
        apply = actions.add_parser("apply", help="Put the file in force, as a new version.")
        actions.add_parser("export", help="Print the version in force.")
        for each in (check, apply):
            each.add_argument("file", help="A path, or - for standard input.")
        apply.add_argument("--note", default="", help="Why. It is kept with the version.")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "check":
            self._check(_read(options["file"]))
            return
        base.require_database()
        if action == "export":
            self.stdout.write(policy.version_in_force().source, ending="")
            return
        version, is_new = matrices.publish(_read(options["file"]), None, options["note"])
        self.stdout.write(f"Version {version.number} is {'now' if is_new else 'already'} in force.")
        self._warn_of(version.matrix, policy.group_sizes())

    def _check(self, source: str) -> None:
        sizes = policy.group_sizes() if base.has_database() else None
        matrix = matrix_checks.read(source, sizes or ())
        self.stdout.write("The matrix is valid.")
        self._warn_of(matrix, sizes)

    def _warn_of(self, matrix: Matrix, group_sizes: dict[str, int] | None) -> None:
        for warning in matrix_checks.warnings(matrix, group_sizes):
            self.warn(warning.message)


def _read(name: str) -> str:
    try:
        with open(sys.stdin.fileno() if name == "-" else Path(name), encoding="utf-8-sig", closefd=name != "-") as file:
            return file.read(limits.BODY_BYTES + 1)
    except UnicodeDecodeError:
        raise CommandError(f"{name} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise CommandError(f"Cannot read {name}: {error.strerror}.") from None
