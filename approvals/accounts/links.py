"""One-time links, which invite a person or let them choose a new password."""

import secrets
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from admission.base.errors import Forbidden, invalid
from admission.base.reasons import gettext_noop, reason
from approvals.core import changes, identities
from approvals.models import Author, Link, LinkPurpose
from approvals.models.accounts import hash_secret

LIFE = {LinkPurpose.INVITATION: timedelta(days=7), LinkPurpose.RESET: timedelta(days=1)}


def new_secret() -> tuple[str, str]:
    """The secret, and the hash that is stored."""
    secret = secrets.token_urlsafe(32)
    return secret, hash_secret(secret)


def issue(author: Author, purpose: LinkPurpose, username: str, secret_hash: str, **fields: Any) -> None:
    cancel(author, identities.open_links().filter(username=username))
    expires_at = timezone.now() + LIFE[purpose]
    Link.objects.create(
        author=author, purpose=purpose, username=username, secret_hash=secret_hash, expires_at=expires_at, **fields
    )


def lock_with_code(secret_hash: str) -> str:
    """Whoever holds a link can use it themselves. So one admin gets the link, and the other a code that it needs."""
    code = secrets.token_hex(8)
    Link.objects.filter(secret_hash=secret_hash).update(code_hash=hash_secret(code))
    return "-".join(code[start : start + 4] for start in range(0, len(code), 4))


def spend(secret: str, code: str) -> Link:
    """Within a change, which gives the link back if it fails."""
    if (link := identities.link_with(secret)) is None:
        raise not_valid()
    typed = hash_secret("".join(filter(str.isalnum, code)).lower())
    if link.code_hash and not secrets.compare_digest(link.code_hash, typed):
        raise invalid("code", detail=_("This is not the code of this link. The admin who confirmed it has the code."))
    link.closed_at = timezone.now()
    link.save(update_fields=["closed_at"])
    return link


def not_valid() -> Forbidden:
    return Forbidden(reason("link_not_valid", gettext_noop("This link has been used, or has expired.")))


def revoke(author: Author, link_id: int) -> None:
    with changes.changing():
        cancel(author, identities.open_links().filter(pk=link_id))


def cancel(author: Author, links: QuerySet[Link]) -> None:
    for link in links:
        link.closed_at = timezone.now()
        link.save(update_fields=["closed_at"])
        changes.record("link_cancelled", author, username=link.username, purpose=link.purpose)
