"""The rules for passwords, second factors, one-time links and tokens."""

import hmac
from datetime import timedelta

from admission.base.errors import Conflict, Forbidden, invalid
from admission.base.reasons import gettext_noop as _, phrase, reason

MOST_PASSKEYS = 20
LINK_LIFE = {"setup": timedelta(days=1), "invitation": timedelta(days=7), "reset": timedelta(days=1)}


def check_password_reset(admin: str | None, person: str, *, is_active: bool) -> None:
    """Nobody resets their own password, since that would be a way around giving the old one."""
    if admin == person:
        raise Conflict(reason("own_password", _("For your own account, use Change password.")))
    if not is_active:
        raise Conflict(reason("deactivated", _("Reactivate this person first.")))


def check_factor_reset(admin: str | None, person: str, *, has_factor: bool) -> None:
    """Nobody resets their own second factors, since that would be a way around the need for a recent sign-in."""
    if admin == person:
        raise Conflict(reason("own_factors", _("For your own account, use Sign-in and security.")))
    if not has_factor:
        raise Conflict(reason("no_factor", _("This person has no second factor.")))


def check_factor_change(*, has_password: bool) -> None:
    if not has_password:
        raise Conflict(reason("uses_provider", _("Your identity provider keeps your second factors.")))


def check_new_app(*, has_app: bool) -> None:
    if has_app:
        raise Conflict(reason("has_app", _("You already have an authenticator app. Remove it first.")))


def check_new_passkey(passkeys: int) -> None:
    if passkeys >= MOST_PASSKEYS:
        raise Conflict(reason("too_many", _("You can have %(most)s passkeys at most."), most=MOST_PASSKEYS))


def check_new_recovery_codes(*, has_factor: bool) -> None:
    if not has_factor:
        raise Conflict(reason("no_factor", _("Add an authenticator app or a passkey first.")))


def accepts_passkeys(*, has_password: bool) -> bool:
    """No passkey works while a password reset is pending, since a thief may have added one."""
    return has_password


def check_link_code(code_hash: str, typed_hash: str) -> None:
    """A link that a second admin confirmed works only with the code that this admin was given."""
    if code_hash and not hmac.compare_digest(code_hash, typed_hash):
        detail = phrase("This is not the code of this link. The admin who confirmed it has the code.")
        raise invalid("code", detail=detail)


def link_not_valid() -> Forbidden:
    return Forbidden(reason("link_not_valid", _("This link has been used, or has expired.")))


def check_new_token(*, is_retired: bool) -> None:
    if is_retired:
        raise Conflict(reason("agent_retired", _("This agent is retired. Reinstate it first.")))
