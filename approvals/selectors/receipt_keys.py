"""The keys that sign receipts, read again only when the installation has changed."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.utils import timezone

from approvals import signing
from approvals.models import ReceiptKey
from approvals.selectors import policy

if TYPE_CHECKING:
    from joserfc.jwk import OKPKey

ALGORITHM = "EdDSA"
"""RFC 9864 prefers the name "Ed25519", which PyJWT does not know."""


@dataclass(frozen=True)
class Key:
    id: str
    """Its RFC 7638 thumbprint."""
    pair: "OKPKey"
    published_until: datetime | None


def signer(stamp: UUID) -> Key:
    return _keys(stamp)[0]


def published() -> list[dict[str, Any]]:
    """The public halves as JWKs, newest first."""
    now = timezone.now()
    return [
        {**each.pair.as_dict(private=False), "kid": each.id, "use": "sig", "alg": ALGORITHM}
        for each in _keys(policy.in_force().stamp)
        if each.published_until is None or now < each.published_until
    ]


def derived(row: ReceiptKey) -> Key:
    pair = signing.signing_key("receipt", row.salt)
    return Key(pair.thumbprint(), pair, row.published_until)


@lru_cache(maxsize=2)
def _keys(_stamp: UUID) -> tuple[Key, ...]:
    return tuple(map(derived, ReceiptKey.objects.order_by("-id")))
