"""Finds the published changes that a matrix would revert, and their authors."""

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
    """Returns what the matrix would revert of the latest versions, and of all versions after `back_to`."""
    oldest = max(1, min(in_force - VERSIONS_COMPARED, back_to or in_force))
    new = reverts.Version(in_force + 1, source, jsontext.loads_stored(jsontext.dumps(matrix.plain())))
    reverted = reverts.find(new, _versions(in_force, oldest))
    authors = dict(MatrixVersion.objects.filter(number__gt=oldest).values_list("number", "author__username"))
    return [RevertedChange(each, authors[each.version]) for each in reverted]


def reverted_by_file(source: str, matrix: Matrix, in_force: int) -> tuple[list[RevertedChange], list[RevertedChange]]:
    """Returns all that a file would revert, and the part of it published in the editor since the last file."""
    applied = _last_applied()
    reverted = reverted_by(source, matrix, in_force, back_to=applied)
    return reverted, [each for each in reverted if each.change.version > applied]


def _last_applied() -> int:
    """Returns the latest version that a file is known to match. Every later one was published in the editor."""
    known = MatrixVersion.objects.filter(Q(author=None) | Q(applied__isnull=False))
    number: int = known.aggregate(last=Max("number", default=1))["last"]
    return number


def _versions(newest: int, oldest: int) -> Iterator[reverts.Version]:
    """Yields the versions one at a time, since each can be megabytes long."""
    for number in range(newest, oldest - 1, -1):
        source, document = MatrixVersion.objects.values_list("source", "document").get(number=number)
        yield reverts.Version(number, source, jsontext.loads_stored(document))
