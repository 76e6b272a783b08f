"""The key that signs each push (RFC 8292). A push service takes no message that another key has signed."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from datetime import timedelta

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.utils import timezone

from approvals.core import transactions
from approvals.models import PushKey, sealed

_TOKEN_LIFE = timedelta(hours=12)
"""Half of the longest that is allowed, which leaves room for a clock that is wrong in either direction."""


def public_key() -> str:
    """Returns the key with which a browser subscribes. The first person who asks creates it."""
    if not PushKey.objects.exists():
        secret = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
        with transactions.writing():
            PushKey.objects.get_or_create(id=1, defaults={"sealed_key": sealed.seal(str(secret))})
    return _public(private_key())


def private_key() -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(int(sealed.unseal(PushKey.objects.get().sealed_key)), ec.SECP256R1())


def authorization(key: ec.EllipticCurvePrivateKey, origin: str) -> str:
    """Returns the `Authorization` header for the push service at this origin."""
    from joserfc import jwk, jwt

    # The contact must be an https or a mailto address.
    contact = settings.PUBLIC_URL if settings.PUBLIC_URL.startswith("https:") else "mailto:secondkey@localhost"
    claims = {"aud": origin, "exp": int((timezone.now() + _TOKEN_LIFE).timestamp()), "sub": contact}
    return f"vapid t={jwt.encode({'alg': 'ES256'}, claims, jwk.ECKey.import_key(key))}, k={_public(key)}"


def delete_if_lost(old_secret_key: str | None) -> bool:
    """Deletes a key that neither the present secret key nor the old one can decrypt. Returns whether it did."""
    if not (stored := PushKey.objects.first()):
        return False
    for secret_key in (None, old_secret_key):
        with suppress(sealed.Unreadable):
            sealed.unseal(stored.sealed_key, secret_key)
            return False
    stored.delete()
    return True


def _public(key: ec.EllipticCurvePrivateKey) -> str:
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")
