"""The key of the stored hashes. It is random and kept encrypted, so it outlives a change of the secret key."""

from functools import lru_cache
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from approvals.models import Installation, sealed


class NoHashKey(ImproperlyConfigured, OperationalError):
    """Without it no repeat would be recognised. So it is as if the database were lost: 503, and no card changes."""

    def __init__(self) -> None:
        super().__init__("The key of the stored hashes is missing or damaged. Run `secondkey migrate`.")


def stored() -> bytes | None:
    """None if there is none yet, or if the secret key cannot decrypt it."""
    try:
        return bytes.fromhex(sealed.unseal(Installation.objects.values_list("sealed_hash_key", flat=True).get()))
    except (sealed.Unreadable, ValueError):
        return None


@lru_cache(maxsize=2)
def at(_stamp: UUID) -> bytes:
    """Read again whenever the installation's stamp changes."""
    if not (key := stored()):
        raise NoHashKey
    return key
