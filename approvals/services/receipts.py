"""Signs receipts, and changes the key that does."""

import json
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.utils import timezone

from admission.commands import receipts
from approvals.models import Author, ReceiptKey
from approvals.selectors import receipt_keys
from approvals.services import changes

if TYPE_CHECKING:
    from joserfc.jws import JWSRegistry

TYPE = "secondkey-receipt+jwt"
_CLOCKS_MAY_DIFFER_BY = timedelta(minutes=1)


def sign(claims: dict[str, Any], stamp: UUID) -> str:
    from joserfc import jws

    key = receipt_keys.signer(stamp)
    header = {"alg": receipt_keys.ALGORITHM, "typ": TYPE, "kid": key.id}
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
        key_id = receipt_keys.derived(ReceiptKey.objects.create()).id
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
