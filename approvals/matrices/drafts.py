"""Loads, saves and discards each admin's draft of the matrix."""

from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from hashlib import sha256

from django.db.models import Q
from django.utils import timezone

from admission.analysis import validation
from admission.base import jsontext, limits
from admission.base.errors import Conflict, FieldError, Invalid, invalid
from admission.base.reasons import gettext_noop as _, phrase, reason
from admission.policy.matrix import Matrix
from approvals.core import policy, transactions
from approvals.models import Backtest, Card, Draft, Group, MatrixVersion, User

BACKTEST_LIFE = timedelta(minutes=15)


@dataclass(frozen=True)
class Candidate:
    """A text that may be published: a draft, a proposal, or an old version to restore."""

    source: str
    base: int
    """The version that it was written to replace."""
    in_force: MatrixVersion

    @property
    def digest(self) -> str:
        return digest(self.source)

    @property
    def differs(self) -> bool:
        return self.source != self.in_force.source

    @property
    def is_behind(self) -> bool:
        return self.base != self.in_force.number

    @property
    def matrix(self) -> Matrix | None:
        return read(self.source)[0]

    @property
    def errors(self) -> tuple[FieldError, ...]:
        return read(self.source)[1]


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


def for_author(author: User) -> Candidate:
    """Returns the author's draft. Without one, or once it has been published, returns the version in force."""
    in_force, draft = policy.version_in_force(), Draft.objects.filter(author=author).first()
    if draft is None or MatrixVersion.objects.filter(number__gte=draft.base_id, source=draft.source).exists():
        return Candidate(in_force.source, in_force.number, in_force)
    return Candidate(draft.source, draft.base_id, in_force)


def as_opened(author: User, base: int) -> Candidate:
    """Returns the draft for a page that was opened on version `base`.

    Without a draft, that is the version itself. Saving onto a later one would silently replace what someone has
    published since.
    """
    present = for_author(author)
    if present.differs or base == present.base or not (opened := MatrixVersion.objects.filter(number=base).first()):
        return present
    return Candidate(opened.source, base, present.in_force)


def read(source: str) -> tuple[Matrix | None, tuple[FieldError, ...]]:
    """Returns the matrix, or its errors. Its tests are not run, since a draft may fail them for a while."""
    return _read(source, tuple(Group.objects.order_by("name").values_list("name", flat=True)))


def backtest_of(candidate: Candidate) -> Backtest | None:
    """Returns the latest backtest of exactly this text against the version in force, unless it is too old."""
    fresh = Q(finished_at=None) | Q(finished_at__gt=timezone.now() - BACKTEST_LIFE)
    runs = Backtest.objects.filter(fresh, baseline=candidate.in_force, source=candidate.source)
    return runs.defer("source", "document").order_by("id").last()


def is_outdated(run: Backtest) -> bool:
    """Whether the backtest has finished, and a card has arrived or changed since it began."""
    return run.finished_at is not None and Card.objects.filter(changed_at__gt=run.created_at).exists()


@lru_cache(maxsize=8)
def _read(source: str, groups: tuple[str, ...]) -> tuple[Matrix | None, tuple[FieldError, ...]]:
    try:
        return validation.read(source, groups, tested=False), ()
    except Invalid as refusal:
        return None, refusal.errors


def save(author: User, source: str, *, seen: str, base: int | None = None) -> None:
    """Saves a draft. `seen` is the digest of the text that it replaces, and `base` the version it was written on."""
    source = source.removeprefix("\ufeff").replace("\r\n", "\n")
    jsontext.check(source)
    if len(source.encode()) > limits.BODY_BYTES:
        raise invalid(detail=phrase("The matrix is larger than the limit of 1 MiB."))
    with transactions.writing():
        present = _locked(author)
        known = base if base and base <= present.in_force.number else None
        if present.differs or known is None:
            _require_seen(present, seen)
        elif present.digest == seen:
            # The page showed the very text that is in force, as after publishing the draft from another tab.
            known = present.in_force.number
        Draft.objects.update_or_create(author=author, defaults={"source": source, "base_id": known or present.base})


def discard(author: User, *, seen: str) -> None:
    with transactions.writing():
        _require_seen(_locked(author), seen)
        Draft.objects.filter(author=author).delete()


def _locked(author: User) -> Candidate:
    # The person's row, since there may be no draft to lock yet.
    User.objects.select_for_update(no_key=True).get(pk=author.pk)
    return for_author(author)


def _require_seen(present: Candidate, seen: str) -> None:
    if present.digest != seen:
        raise Conflict(reason("draft_changed", _("The draft changed after you opened this page. Nothing was saved.")))
