"""Signs receipts, and changes the key that does."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.utils import timezone

from admission.state import receipts
from approvals.config import signing
from approvals.core import changes, policy
from approvals.models import Author, ReceiptKey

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


if TYPE_CHECKING:
    from joserfc.jws import JWSRegistry

TYPE = "secondkey-receipt+jwt"
_CLOCKS_MAY_DIFFER_BY = timedelta(minutes=1)


def sign(claims: dict[str, Any], stamp: UUID) -> str:
    from joserfc import jws

    key = signer(stamp)
    header = {"alg": ALGORITHM, "typ": TYPE, "kid": key.id}
    return jws.serialize_compact(header, json.dumps(claims, separators=(",", ":")), key.pair, registry=_registry())


def create_first_key() -> None:
    if not ReceiptKey.objects.exists():
        ReceiptKey.objects.create()


def rotate_key(author: Author, *, revoke: bool = False) -> str:
    """Returns the new key's id. Earlier keys stay published until their receipts have expired, unless revoked."""
    with changes.changing():
        now, earlier = timezone.now(), ReceiptKey.objects.all()
        (earlier if revoke else earlier.filter(published_until__lte=now)).delete()
        earlier.filter(published_until=None).update(published_until=now + receipts.LIFETIME + _CLOCKS_MAY_DIFFER_BY)
        key_id = derived(ReceiptKey.objects.create()).id
        changes.record("receipt_keys_revoked" if revoke else "receipt_key_rotated", author, key=key_id)
    return key_id


@cache
def _registry() -> "JWSRegistry":
    from joserfc import jws

    class OnlyEd25519(jws.JWSRegistry):
        """The same signature under its older name, without joserfc's warning about that name."""

        def get_alg(self, name: str) -> Any:
            return super().get_alg("Ed25519")

    return OnlyEd25519(algorithms=["Ed25519"])
