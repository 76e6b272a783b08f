"""Keeps each admin's draft of the matrix. A draft changes nothing that is in force."""

from admission.base import jsontext, limits
from admission.base.errors import Conflict, invalid
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import phrase, reason
from approvals.models import Draft, User
from approvals.selectors import drafts
from approvals.services import locks


def save(author: User, source: str, *, seen: str, base: int | None = None) -> None:
    """`seen` is the digest of the text that this one replaces. `base` is the version on which it was written."""
    source = source.removeprefix("\ufeff").replace("\r\n", "\n")
    jsontext.check(source)
    if len(source.encode()) > limits.BODY_BYTES:
        raise invalid(detail=phrase("The matrix is larger than the limit of 1 MiB."))
    with locks.writing():
        present = _locked(author)
        known = base if base and base <= present.in_force.number else None
        if present.differs or known is None:
            _require_seen(present, seen)
        elif present.digest == seen:
            # The page showed the very text that is in force, as after publishing the draft from another tab.
            known = present.in_force.number
        Draft.objects.update_or_create(author=author, defaults={"source": source, "base_id": known or present.base})


def discard(author: User, *, seen: str) -> None:
    with locks.writing():
        _require_seen(_locked(author), seen)
        Draft.objects.filter(author=author).delete()


def _locked(author: User) -> drafts.Candidate:
    # The person's row, since there may be no draft to lock yet.
    User.objects.select_for_update(no_key=True).get(pk=author.pk)
    return drafts.of(author)


def _require_seen(present: drafts.Candidate, seen: str) -> None:
    if present.digest != seen:
        raise Conflict(reason("draft_changed", _("The draft changed after you opened this page. Nothing was saved.")))
