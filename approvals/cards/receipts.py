"""Signs receipts, and changes the key that does."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast
from uuid import UUID

from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from admission.state import receipts
from approvals.config import signing
from approvals.core import changes, policy
from approvals.models import Author, ReceiptKey

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from joserfc.jwk import OKPKey

ALGORITHM = "EdDSA"
"""RFC 9864 prefers the name "Ed25519", which PyJWT does not know."""
TYPE = "secondkey-receipt+jwt"
_CLOCK_SKEW = timedelta(minutes=1)


@dataclass(frozen=True)
class Key:
    id: str
    """Its RFC 7638 thumbprint."""
    pair: "OKPKey"
    published_until: datetime | None


def sign(claims: dict[str, Any], stamp: UUID) -> str:
    """Returns a compact JWS (RFC 7515). joserfc would spend longer on checking our header than on signing."""
    key = _keys(stamp)[0]
    parts = {"alg": ALGORITHM, "typ": TYPE, "kid": key.id}, claims
    signed = ".".join(urlsafe_base64_encode(json.dumps(each, separators=(",", ":")).encode()) for each in parts)
    signature = cast("Ed25519PrivateKey", key.pair.private_key).sign(signed.encode())
    return f"{signed}.{urlsafe_base64_encode(signature)}"


def published() -> list[dict[str, Any]]:
    """The public halves as JWKs, newest first."""
    now = timezone.now()
    return [
        {**each.pair.as_dict(private=False), "kid": each.id, "use": "sig", "alg": ALGORITHM}
        for each in _keys(policy.in_force().stamp)
        if each.published_until is None or now < each.published_until
    ]


def _derive_key(row: ReceiptKey) -> Key:
    pair = signing.signing_key("receipt", row.salt)
    return Key(pair.thumbprint(), pair, row.published_until)


@lru_cache(maxsize=2)
def _keys(_stamp: UUID) -> tuple[Key, ...]:
    return tuple(map(_derive_key, ReceiptKey.objects.order_by("-id")))


def create_first_key() -> None:
    if not ReceiptKey.objects.exists():
        ReceiptKey.objects.create()


def rotate_key(author: Author, *, revoke: bool = False) -> str:
    """Adds a key and returns its id. Earlier keys stay published until their receipts expire, unless revoked."""
    with changes.changing():
        now, earlier = timezone.now(), ReceiptKey.objects.all()
        (earlier if revoke else earlier.filter(published_until__lte=now)).delete()
        earlier.filter(published_until=None).update(published_until=now + receipts.LIFETIME + _CLOCK_SKEW)
        key_id = _derive_key(ReceiptKey.objects.create()).id
        changes.record("receipt_keys_revoked" if revoke else "receipt_key_rotated", author, key=key_id)
    return key_id
