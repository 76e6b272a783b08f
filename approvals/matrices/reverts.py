"""The published changes that a matrix would undo, and who made them."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Max, Q

from admission.admin import reverts
from admission.base import jsontext
from admission.policy.matrix import Matrix
from approvals.models import MatrixVersion

VERSIONS_COMPARED = 100


@dataclass(frozen=True)
class RevertedChange:
    change: reverts.Revert
    author: str | None
    """None for a version that was applied from a file."""


def reverted_by(source: str, matrix: Matrix, in_force: int, back_to: int | None = None) -> list[RevertedChange]:
    """Among the changes of the latest versions, and of all after `back_to`."""
    oldest = max(1, min(in_force - VERSIONS_COMPARED, back_to or in_force))
    new = reverts.Version(in_force + 1, source, jsontext.loads_stored(jsontext.dumps(matrix.plain())))
    reverted = reverts.find(new, _versions(in_force, oldest))
    authors = dict(MatrixVersion.objects.filter(number__gt=oldest).values_list("number", "author__username"))
    return [RevertedChange(each, authors[each.version]) for each in reverted]


def reverted_by_file(source: str, matrix: Matrix, in_force: int) -> tuple[list[RevertedChange], list[RevertedChange]]:
    """All that it would undo, and of those the changes made in the editor since a file was last applied."""
    applied = _last_applied()
    reverted = reverted_by(source, matrix, in_force, back_to=applied)
    return reverted, [each for each in reverted if each.change.version > applied]


def _last_applied() -> int:
    """The latest version that a file was known to match. Every later one was published in the editor."""
    known = MatrixVersion.objects.filter(Q(author=None) | Q(applied__isnull=False))
    number: int = known.aggregate(last=Max("number", default=1))["last"]
    return number


def _versions(newest: int, oldest: int) -> Iterator[reverts.Version]:
    """One at a time, since each can hold megabytes."""
    for number in range(newest, oldest - 1, -1):
        source, document = MatrixVersion.objects.values_list("source", "document").get(number=number)
        yield reverts.Version(number, source, jsontext.loads_stored(document))
