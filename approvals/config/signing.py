"""Derives MACs and signing keys from the secret key, which is not in the database."""

from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from joserfc.jwk import OKPKey


def derive_key(purpose: str, text: str = "", old_key: str | None = None) -> bytes:
    return salted_hmac(f"secondkey.{purpose}", text, old_key, algorithm="sha256").digest()


def mac(purpose: str, *parts: object, old_key: str | None = None) -> str:
    return derive_key(purpose, " ".join(map(str, parts)), old_key).hex()[:32]


def signing_key(purpose: str, salt: str = "", *, old_key: str | None = None) -> "OKPKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from joserfc.jwk import OKPKey

    seed = derive_key(f"signing.{purpose}", salt, old_key)
    return OKPKey.import_key(Ed25519PrivateKey.from_private_bytes(seed))
