import sys
from collections import deque
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from admission import limits, matrix_checks
from admission.backtest import Tally
from admission.matrix import Matrix
from approvals.display.reverts import in_words
from approvals.management import base
from approvals.selectors import policy, reverts
from approvals.services import backtests, matrices


class Command(base.Command):
    help = "Works with the approval matrix as a YAML file."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        check = actions.add_parser("check", help="Say whether the file would be accepted. Needs no database.")
        apply = actions.add_parser("apply", help="Put the file in force, as a new version.")
        actions.add_parser("export", help="Print the version in force.")
        backtest = actions.add_parser("backtest", help="Say which past cards the file would route differently.")
        for each in (check, apply, backtest):
            each.add_argument("file", help="A path, or - for standard input.")
        apply.add_argument("--note", default="", help="Why. It is kept with the version.")
        apply.add_argument("--force", action="store_true", help="Apply it even if it undoes changes from the editor.")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "check":
            self._check(_read(options["file"]))
            return
        base.require_database()
        if action == "export":
            self.stdout.write(policy.version_in_force().source, ending="")
            return
        if action == "backtest":
            self._backtest(policy.read_matrix(_read(options["file"])))
            return
        self._apply(_read(options["file"]), options["note"], force=options["force"])

    def _apply(self, source: str, note: str, *, force: bool) -> None:
        try:
            version, is_new, undone = matrices.apply(source, note, force=force)
        except matrices.UndoesEdits as refusal:
            raise CommandError(
                f"Nothing was applied. The file would undo changes from the editor:{_lines(refusal.undone)}\n"
                "Copy them into the file from `secondkey matrix export`, or undo them with --force."
            ) from None
        self.stdout.write(f"Version {version.number} is {'now' if is_new else 'already'} in force.")
        if undone:
            self.stdout.write(f"It undoes these changes:{_lines(undone)}")
        self._warn_of(version.matrix, policy.group_sizes())

    def _check(self, source: str) -> None:
        sizes = policy.group_sizes() if base.has_database() else None
        matrix = matrix_checks.read(source, sizes or ())
        self.stdout.write("The matrix is valid.")
        self._warn_of(matrix, sizes)
        if sizes is not None and (edits := reverts.undone_by_file(source, matrix, policy.in_force().version)[1]):
            self.warn(f"The file undoes changes from the editor, so `matrix apply` needs --force:{_lines(edits)}")

    def _backtest(self, matrix: Matrix) -> None:
        tally, baseline = Tally(), policy.version_in_force()
        deque(backtests.replay(matrix, baseline, tally, timezone.now()), maxlen=0)
        self.stdout.write(
            f"Of {tally.cards} past cards, {tally.changed} take another route than under version {baseline.number}."
        )
        self.stdout.write(f"Prompts saved: {tally.prompts_saved}. Prompts added: {tally.prompts_added}.")
        for change in tally.changes:
            alarm = ", although a person rejected or stopped them" if change.was_rejected else ""
            self.stdout.write(f"\n{change.count} from {change.before} to {change.after}{alarm}. The latest:")
            for each in change.examples:
                # Quoted, so that an agent's text cannot steer the terminal.
                self.stdout.write(
                    f"  {each.at:%Y-%m-%d %H:%M}  {each.card}  {each.agent}  {each.tool!r} in {each.environment!r}"
                )

    def _warn_of(self, matrix: Matrix, group_sizes: dict[str, int] | None) -> None:
        for warning in matrix_checks.warnings(matrix, group_sizes):
            self.warn(warning.message)


def _lines(undone: list[reverts.Undone]) -> str:
    return "".join(f"\n  {in_words(each.change, each.author)}" for each in undone)


def _read(name: str) -> str:
    try:
        with open(sys.stdin.fileno() if name == "-" else Path(name), encoding="utf-8-sig", closefd=name != "-") as file:
            return file.read(limits.BODY_BYTES + 1)
    except UnicodeDecodeError:
        raise CommandError(f"{name} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise CommandError(f"Cannot read {name}: {error.strerror}.") from None
