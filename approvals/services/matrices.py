"""Puts a new version of the matrix in force."""

from dataclasses import dataclass

from django.db.models import Max
from django.utils import timezone

from admission import jsontext, matrix_checks
from admission.errors import Conflict
from admission.matrix import STARTER_GROUP
from admission.reasons import gettext_noop as _
from admission.reasons import reason
from approvals.models import Author, Group, Installation, MatrixVersion
from approvals.services import changes


@dataclass(frozen=True)
class Checked:
    """A matrix that has passed its tests. That stays true, since no group is ever deleted."""

    source: str
    document: str
    groups: frozenset[str]


def check(source: str) -> Checked:
    """Slow for a large matrix, so call it before taking the lock for which every card waits."""
    source = source.replace("\r\n", "\n")
    matrix = matrix_checks.read(source, list(Group.objects.values_list("name", flat=True)))
    return Checked(source, jsontext.dumps(matrix.plain()), frozenset({STARTER_GROUP, *matrix.groups}))


def publish(source: str, author: Author, note: str = "") -> tuple[MatrixVersion, bool]:
    """A refused matrix changes nothing."""
    return put_in_force(check(source), author, note)


def put_in_force(matrix: Checked, author: Author, note: str, base: int | None = None) -> tuple[MatrixVersion, bool]:
    """Returns the version in force, and whether it is new.

    `base` is the version that the author means to replace. If another is in force by now, that is a conflict.
    """
    with changes.changing():
        present = MatrixVersion.objects.filter(pk__in=Installation.objects.values("matrix_id")).first()
        if present and present.source == matrix.source:
            return present, False
        if present and base not in (None, present.number):
            text = _("Version %(number)s was published meanwhile. This change was made to version %(base)s.")
            raise Conflict(reason("matrix_changed", text, number=present.number, base=base))
        Group.objects.bulk_create([Group(name=name) for name in matrix.groups], ignore_conflicts=True)
        version = MatrixVersion.objects.create(
            number=MatrixVersion.objects.aggregate(last=Max("number", default=0))["last"] + 1,
            source=matrix.source,
            document=matrix.document,
            note=note,
            author=author,
            created_at=timezone.now(),
        )
        Installation.objects.update_or_create(pk=1, defaults={"matrix": version})
        changes.record("matrix_published", author, version, version=version.number)
        changes.route_open_cards_again()
    return version, True
