"""Keeps each admin's draft of the matrix. A draft changes nothing that is in force."""

from admission import jsontext, limits
from admission.errors import Conflict, invalid
from admission.reasons import gettext_noop as _
from admission.reasons import phrase, reason
from approvals.models import Draft, User
from approvals.selectors import drafts
from approvals.services import locks


def save(author: User, source: str, *, seen: str, base: int | None = None) -> None:
    """`seen` is the digest of the text that this one replaces. `base` moves the draft onto that version."""
    source = source.removeprefix("\ufeff").replace("\r\n", "\n")
    jsontext.check(source)
    if len(source.encode()) > limits.BODY_BYTES:
        raise invalid(detail=phrase("The matrix is larger than the limit of 1 MiB."))
    with locks.writing():
        present = _held(author, seen)
        Draft.objects.update_or_create(author=author, defaults={"source": source, "base_id": base or present.base})


def discard(author: User, *, seen: str) -> None:
    with locks.writing():
        _held(author, seen)
        Draft.objects.filter(author=author).delete()


def _held(author: User, seen: str) -> drafts.Candidate:
    # The person's row, since there may be no draft to lock yet.
    User.objects.select_for_update(no_key=True).get(pk=author.pk)
    present = drafts.of(author)
    if present.digest != seen:
        raise Conflict(reason("draft_changed", _("The draft changed after you opened this page. Nothing was saved.")))
    return present
