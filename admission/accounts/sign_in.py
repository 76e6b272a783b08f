"""The rules for sign-ins: who may sign in, how recent it must be, and what a provider's claims grant."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from datetime import datetime, timedelta

from admission.base.errors import Conflict, Forbidden
from admission.base.reasons import gettext_noop as _, reason
from admission.base.times import format_duration
from admission.policy.requirements import Requirements

TO_CHANGE_FACTORS = timedelta(minutes=10)
"""How recent a sign-in must be to change factors, so that the finder of an unlocked browser cannot add their own."""
CLOCK_SKEW = timedelta(minutes=1)
FAILURES_RECORDED = 10
"""How many failures are logged for each method between two sign-ins. Only the owner can make room for more."""
LAPSE_AFTER = timedelta(days=30)
"""The default for how long access through the provider lasts without another sign-in."""
_LONGEST_WARNING = timedelta(days=7)


class NotRecent(Forbidden):
    """The sign-in is too old. The same request succeeds once the person has confirmed who they are."""


def is_recent(signed_in_at: datetime | None, now: datetime, within: timedelta) -> bool:
    return signed_in_at is not None and now - signed_in_at <= within


def why_refused(signed_in_at: datetime | None, now: datetime, *all_requirements: Requirements) -> NotRecent | None:
    """Refuses an approver whose sign-in is too old. The strictest rule applies, whichever one the vote is for."""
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


@dataclass(frozen=True)
class Account:
    is_active: bool
    role: str
    session_hash: str


def may_still_write(before: Account, current: Account) -> bool:
    """Whether a request may write, given its person's account when it was authenticated and under the lock."""
    return current.is_active and (current.role, current.session_hash) == (before.role, before.session_hash)


def check_active(*, is_active: bool) -> None:
    if not is_active:
        raise Forbidden(reason("deactivated", _("This account is switched off. An admin can switch it on again.")))


def check_linking(*, identity_has_account: bool, account_has_identity: bool) -> None:
    if identity_has_account or account_has_identity:
        raise Conflict(reason("identity_taken", _("That identity already has an account here.")))


def was_asked_again(auth_time: datetime | None, asked_at: datetime) -> bool:
    """Whether the provider reauthenticated the person. It may ignore `max_age`, or the browser may remove that."""
    return auth_time is not None and auth_time >= asked_at - CLOCK_SKEW


def warning_before_lapse(lapse_after: timedelta) -> timedelta:
    return min(lapse_after / 4, _LONGEST_WARNING)


@dataclass(frozen=True)
class Grant:
    """What a person's claims entitle them to: access, a role, and the groups to join and to leave."""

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
    """Maps the values of the provider's claim to groups and roles. One that it does not name is left alone."""

    groups: tuple[tuple[str, str], ...] = ()
    admins: frozenset[str] = frozenset()
    auditors: frozenset[str] = frozenset()

    def grant(self, claimed: Set[str], role: str = "reviewer", groups: Iterable[str] = ()) -> Grant:
        """Returns the grant for a person who has this role and these groups at present."""
        entitled, current = {group for value, group in self.groups if value in claimed}, set(groups)
        mapped = {group for _value, group in self.groups}
        return Grant(
            admitted=bool(entitled or claimed & (self.admins | self.auditors)),
            role=self._role(claimed, role),
            join=tuple(sorted(entitled - current)),
            leave=tuple(sorted((mapped - entitled) & current)),
        )

    def _role(self, claimed: Set[str], current: str) -> str:
        for role, values in (("admin", self.admins), ("auditor", self.auditors)):
            if claimed & values or (current == role and not values):
                return role
        return "reviewer"
