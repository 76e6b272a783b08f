"""The hashes that are stored for a card, each keyed with the installation's hash key.

They outlive an erasure, and a plain hash would give away any content that can be guessed, such as a PIN.
"""

import hmac
from functools import lru_cache
from hashlib import sha256

from admission.base import jsontext
from admission.card.document import Card

_PLAIN_LENGTH = 64
_KEYED_LENGTH = 32
_ANY_ARGUMENTS = "any:"


def keyed(hash_key: bytes, plain_hash: str) -> str:
    """Returns the HMAC of a plain hash. It is not of the content, so that an erased card's hash can be keyed too.

    The key is empty where nothing is stored, as in a simulation.
    """
    return hmac.digest(hash_key, plain_hash.encode(), "sha256").hex()[:_KEYED_LENGTH] if hash_key else plain_hash


def is_plain(stored_hash: str) -> bool:
    """Whether the hash has no key, as release 0.1.0 stored it."""
    return len(stored_hash) == _PLAIN_LENGTH


def any_arguments(card: Card) -> str:
    """Returns a hash that stands for every call of the card's tool in its environment.

    It replaces the hash of an erased action once the hash key is lost, since nothing is left to compute that from.
    """
    return _hash_of_names(card.environment, card.kind.value, card.action.tool if card.action else None)


@lru_cache(maxsize=256)
def _hash_of_names(*names: str | None) -> str:
    return _ANY_ARGUMENTS + sha256(jsontext.canonical(names).encode()).hexdigest()[:_KEYED_LENGTH]


def is_of_any_arguments(stored_hash: str) -> bool:
    return stored_hash.startswith(_ANY_ARGUMENTS)
