"""MACs and signing keys. Each is derived from the secret key, which the database does not hold."""

from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from joserfc.jwk import OKPKey


def mac(purpose: str, *parts: object, old_key: str | None = None) -> str:
    return salted_hmac(f"secondkey.{purpose}", " ".join(map(str, parts)), old_key, algorithm="sha256").hexdigest()[:32]


def signing_key(purpose: str, salt: str = "", *, old_key: str | None = None) -> "OKPKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from joserfc.jwk import OKPKey

    seed = salted_hmac(f"secondkey.signing.{purpose}", salt, old_key, algorithm="sha256").digest()
    return OKPKey.import_key(Ed25519PrivateKey.from_private_bytes(seed))
