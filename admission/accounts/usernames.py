"""The username for someone who signs in through the identity provider for the first time."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

from admission.base.errors import Conflict
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from approvals.accounts import people
from approvals.core.identities import normal_username, open_links, person_named
from approvals.core.sign_in_methods import uses_provider
from approvals.models import User

_STEM_LENGTH = 60
_SUFFIX_LENGTHS = (4, 8, 16, 64)


@dataclass(frozen=True)
class Names:
    """What the provider calls a person. Any of them may be empty."""

    username: str = ""
    email: str = ""
    is_email_verified: bool = False
    full_name: str = ""


def choose(given: Names, identity: str) -> str:
    """Raises `Conflict` if the person seems to have an account already, since a second would be a second vote.

    A derived name ends in digits that follow from `identity`. People can often edit what it is derived from, and must
    not be able to pick the very name by which agents and rules know a colleague.
    """
    vouched_for = normal_username(given.username) or (normal_username(given.email) if given.is_email_verified else "")
    if people.is_valid_name(vouched_for):
        if person_named(vouched_for) or _is_invited(vouched_for):
            raise _taken(vouched_for)
        return vouched_for
    stem = next(filter(None, map(_stem, (given.username, given.email, given.full_name))), "")
    digits = sha256(identity.encode()).hexdigest()
    candidates = [f"{stem or 'user'}-{digits[:length]}" for length in _SUFFIX_LENGTHS]
    _check_no_account_to_link(filter(None, [stem, *candidates]))
    return next((each for each in candidates if not person_named(each)), candidates[-1])


def _stem(text: str) -> str:
    words = normal_username(text).partition("@")[0].split()
    return re.sub(r"^\W+|[^\w.+-]", "", ".".join(words))[:_STEM_LENGTH].strip(".+-")


def _check_no_account_to_link(usernames: Iterable[str]) -> None:
    for name in usernames:
        person = User.objects.filter(username=name).first()
        if (person and not uses_provider(person)) or _is_invited(name):
            raise _taken(name)


def _is_invited(name: str) -> bool:
    return open_links().filter(username=name).exists()


def _taken(name: str) -> Conflict:
    text = _(
        "There is already an account or an invitation for %(name)s. If it is yours, sign in with its password, "
        "and link it under Sign-in and security."
    )
    return Conflict(reason("username_taken", text, name=name))
