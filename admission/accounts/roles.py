"""The rights of each role. Who may decide on a card depends on groups: see `routing.quorum`."""

from enum import StrEnum


class Right(StrEnum):
    SIGN_IN = "sign_in"
    """Gives access to one's own account, the matrix in force, and the cards of one's groups."""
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
