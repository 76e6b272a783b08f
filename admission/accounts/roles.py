"""What each role may do. Who may decide on a card is a matter of groups: see `quorum`."""

from enum import StrEnum

from admission.base.errors import Conflict
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason


class Right(StrEnum):
    SIGN_IN = "sign_in"
    """One's own account, the matrix in force, and the cards of one's groups."""
    READ_ALL = "read_all"
    REVIEW = "review"
    PAUSE = "pause"
    ADMINISTER = "administer"


_RIGHTS = {
    "auditor": frozenset({Right.SIGN_IN, Right.READ_ALL}),
    # Stopping is always safe, so whoever sees trouble first may do it. Only an admin resumes.
    "reviewer": frozenset({Right.SIGN_IN, Right.REVIEW, Right.PAUSE}),
    "admin": frozenset(Right),
}


def rights_of(role: str) -> frozenset[Right]:
    return _RIGHTS.get(role, frozenset())


def roles_with(right: Right) -> list[str]:
    return [role for role, rights in _RIGHTS.items() if right in rights]


def check_password_reset(admin: str | None, person: str) -> None:
    """Changing one's own password takes the old one, and a reset would be a way round that."""
    if admin == person:
        raise Conflict(reason("own_password", _("For your own account, use Change password.")))


def check_factor_reset(admin: str | None, person: str) -> None:
    """Removing one's own second factor takes a recent sign-in, and a reset would be a way round that."""
    if admin == person:
        raise Conflict(reason("own_factors", _("For your own account, use Sign-in and security.")))
