"""Chooses the username of someone who signs in through the identity provider for the first time."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import sha256

from admission.base.errors import Conflict
from admission.base.reasons import gettext_noop as _, reason

_STEM_LENGTH = 60
_SUFFIX_LENGTHS = (4, 8, 16, 64)


@dataclass(frozen=True)
class ProviderNames:
    """What the provider calls a person, each normalized as a username is. Any of them may be empty."""

    username: str = ""
    email: str = ""
    full_name: str = ""
    is_email_verified: bool = False


class NameStatus(Enum):
    INVALID = auto()
    FREE = auto()
    PROVIDER_ACCOUNT = auto()
    LOCAL_ACCOUNT = auto()
    """An invitation, or an account that is not linked to the provider."""


def choose(names: ProviderNames, identity: str, status_of: Callable[[str], NameStatus]) -> str:
    """Returns a username. Raises `Conflict` if the person seems to have an account, since two would be two votes.

    A derived name ends in digits that follow from `identity`. People can often edit what it is derived from, and must
    not be able to pick the very name by which agents and rules know a colleague.
    """
    asserted = names.username or (names.email if names.is_email_verified else "")
    if (status := status_of(asserted)) is NameStatus.FREE:
        return asserted
    if status is not NameStatus.INVALID:
        raise _taken(asserted)
    stem = next(filter(None, map(_stem, (names.username, names.email, names.full_name))), "")
    digits = sha256(identity.encode()).hexdigest()
    candidates = [f"{stem or 'user'}-{digits[:length]}" for length in _SUFFIX_LENGTHS]
    for name in (stem, *candidates):
        if status_of(name) is NameStatus.LOCAL_ACCOUNT:
            raise _taken(name)
    return next((each for each in candidates if status_of(each) is NameStatus.FREE), candidates[-1])


def _stem(text: str) -> str:
    return re.sub(r"^\W+|[^\w.+-]", "", ".".join(text.partition("@")[0].split()))[:_STEM_LENGTH].strip(".+-")


def _taken(name: str) -> Conflict:
    text = _(
        "There is already an account or an invitation for %(name)s. If it is yours, sign in with its password, "
        "and link it under Sign-in and security."
    )
    return Conflict(reason("username_taken", text, name=name))
