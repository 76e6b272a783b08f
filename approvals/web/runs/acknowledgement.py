"""Ties an approval to the number and sums that its page stated.

The server writes that statement for one set of ticks, and gives a seal of them with it. An approval of any other set,
or under another matrix, which may name other effects and amounts, matches no seal.
"""

from collections.abc import Set

from django.utils.crypto import constant_time_compare, salted_hmac

from approvals.models import User


def seal(person: User, ticks: Set[str], matrix_version: int, *, is_risky: bool) -> str:
    """A risky statement's seal is the value of a tick box. The seal of any other is sent unasked."""
    stated = " ".join(map(str, (person.pk, matrix_version, is_risky, *sorted(ticks))))
    return salted_hmac("statement of a run", stated, algorithm="sha256").hexdigest()


def was_acknowledged(sent: str, person: User, ticks: Set[str], matrix_version: int) -> bool | None:
    """Returns False if these ticks were stated and needed no acknowledgement, and None if the seal is not theirs."""
    for is_risky in (True, False):
        if constant_time_compare(sent, seal(person, ticks, matrix_version, is_risky=is_risky)):
            return is_risky
    return None
