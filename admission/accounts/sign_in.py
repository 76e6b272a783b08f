"""How recent a sign-in must be, and what the claims of an identity provider give a person."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from datetime import datetime, timedelta

from admission.base.errors import Conflict, Forbidden
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from admission.base.times import format_duration
from admission.policy.requirements import Requirements

TO_CHANGE_FACTORS = timedelta(minutes=10)
"""Or whoever finds a browser unlocked could add a way in of their own."""
CLOCK_SKEW = timedelta(minutes=1)
FAILURES_RECORDED = 10
"""For each method, between two sign-ins of an account. So only its owner can make room for more."""
LAPSE_AFTER = timedelta(days=30)
"""The default for how long the provider's word holds without another sign-in."""
_LONGEST_WARNING = timedelta(days=7)


class NotRecent(Forbidden):
    """The same request succeeds once the person has confirmed who they are."""


def is_recent(signed_in_at: datetime | None, now: datetime, within: timedelta) -> bool:
    return signed_in_at is not None and now - signed_in_at <= within


def why_refused(signed_in_at: datetime | None, now: datetime, *all_requirements: Requirements) -> NotRecent | None:
    """The shortest time of any rule binds every approver, whichever rule their vote is for."""
    limits = (each.signed_in_within for requirements in all_requirements for each in requirements.approvals)
    within = min(filter(None, limits), default=None)
    if within is None or is_recent(signed_in_at, now, within):
        return None
    text = _("Approving this needs a sign-in within the last %(limit)s.")
    return NotRecent(reason("recent_sign_in_needed", text, limit=format_duration(within)))


def check_not_ended(session_hash: str, current_hash: str) -> None:
    """A sign-in ends when its account's session hash changes, as it does with a new password or a reset."""
    if session_hash != current_hash:
        raise Conflict(reason("signed_out", _("Your sign-in has ended.")))


def check_active(*, is_active: bool) -> None:
    if not is_active:
        raise Forbidden(reason("deactivated", _("This account is switched off. An admin can switch it on again.")))


def check_linking(*, identity_has_account: bool, account_has_identity: bool) -> None:
    if identity_has_account or account_has_identity:
        raise Conflict(reason("identity_taken", _("That identity already has an account here.")))


def was_asked_again(auth_time: datetime | None, asked_at: datetime) -> bool:
    """A provider may ignore `max_age`, and the browser can take it out of the address."""
    return auth_time is not None and auth_time >= asked_at - CLOCK_SKEW


def warning_before_lapse(lapse_after: timedelta) -> timedelta:
    return min(lapse_after / 4, _LONGEST_WARNING)


@dataclass(frozen=True)
class Grant:
    admitted: bool
    role: str
    join: tuple[str, ...]
    leave: tuple[str, ...]

    def check_admitted(self) -> None:
        if not self.admitted:
            text = _("The provider lists you in no group that has access here. Ask an admin.")
            raise Forbidden(reason("not_mapped", text))


@dataclass(frozen=True)
class ClaimMap:
    """From the values of the provider's claim. Invariant: a group or role that it does not name is left alone."""

    groups: tuple[tuple[str, str], ...] = ()
    admins: frozenset[str] = frozenset()
    auditors: frozenset[str] = frozenset()

    def grant(self, claimed: Set[str], role: str = "reviewer", groups: Iterable[str] = ()) -> Grant:
        """For a person who now has this role and these groups."""
        due, held = {group for value, group in self.groups if value in claimed}, set(groups)
        named = {group for _value, group in self.groups}
        return Grant(
            admitted=bool(due or claimed & (self.admins | self.auditors)),
            role=self._role(claimed, role),
            join=tuple(sorted(due - held)),
            leave=tuple(sorted((named - due) & held)),
        )

    def _role(self, claimed: Set[str], held: str) -> str:
        for role, values in (("admin", self.admins), ("auditor", self.auditors)):
            if claimed & values or (held == role and not values):
                return role
        return "reviewer"
