"""The key of the stored action hashes. It is random and stored encrypted, so it outlives a new secret key."""

from functools import lru_cache
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from approvals.models import Installation, sealed


class NoHashKey(ImproperlyConfigured, OperationalError):
    """The key is missing, so no repeated action would be recognised. It counts as an outage: no card changes."""

    def __init__(self) -> None:
        super().__init__("The key of the stored hashes is missing or damaged. Run `secondkey migrate`.")


def stored() -> bytes | None:
    """Reads the key. Returns None if there is none yet, or if the secret key cannot decrypt it."""
    try:
        return bytes.fromhex(sealed.unseal(Installation.objects.values_list("sealed_hash_key", flat=True).get()))
    except (sealed.Unreadable, ValueError):
        return None


@lru_cache(maxsize=2)
def at(_stamp: UUID) -> bytes:
    """Returns the key, which is cached until the installation's stamp changes."""
    if not (key := stored()):
        raise NoHashKey
    return key
