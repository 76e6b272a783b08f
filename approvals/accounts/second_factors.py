"""A person's second factors. Each change is stored together with its event."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP

from admission.accounts import roles
from admission.admin.changes import ResetFactors
from admission.base.errors import Conflict
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from approvals.accounts import people, sign_ins
from approvals.core import changes, transactions
from approvals.core.sign_in_methods import factors
from approvals.models import Author, User

MOST_PASSKEYS = 20
Kind = Authenticator.Type


def add_totp(person: User, secret: str, code: str) -> list[str]:
    """Returns recovery codes, if this is their first factor."""
    with _changing(person):
        if factors(person).filter(type=Kind.TOTP).exists():
            raise Conflict(reason("has_app", _("You already have an authenticator app. Remove it first.")))
        # Spends the code, which someone may have seen typed.
        TOTP.activate(person, secret).validate_code(code)
        changes.record("factor_added", person, methods=[Kind.TOTP.value])
        return _missing_codes(person)


def add_passkey(person: User, name: str, credential: dict[str, Any]) -> list[str]:
    """Returns recovery codes, if this is their first factor."""
    # Here, since it loads fido2, which most processes never need.
    from allauth.mfa.webauthn.internal.auth import WebAuthn

    with _changing(person):
        if factors(person).filter(type=Kind.WEBAUTHN).count() >= MOST_PASSKEYS:
            raise Conflict(reason("too_many", _("You can have %(most)s passkeys at most."), most=MOST_PASSKEYS))
        WebAuthn.add(person, name, credential)
        changes.record("factor_added", person, methods=[Kind.WEBAUTHN.value])
        return _missing_codes(person)


def remove(person: User, factor_id: int) -> None:
    """The recovery codes go with the last factor."""
    with _changing(person):
        proper = factors(person).exclude(type=Kind.RECOVERY_CODES)
        if (factor := proper.filter(pk=factor_id).first()) is None:
            return
        factor.delete()
        changes.record("factor_removed", person, methods=[factor.type])
        if not proper.exists():
            factors(person).delete()


def replace_recovery_codes(person: User) -> list[str]:
    with _changing(person):
        if not factors(person).exists():
            raise Conflict(reason("no_factor", _("Add an authenticator app or a passkey first.")))
        factors(person).filter(type=Kind.RECOVERY_CODES).delete()
        changes.record("recovery_codes_replaced", person)
        return _missing_codes(person)


def reset(author: Author, change: ResetFactors) -> None:
    """Their sign-ins end, since one may be on the device that was lost."""
    person = people.person(change.username)
    roles.check_factor_reset(author.username if author else None, person.username)
    if not factors(person).exists():
        raise Conflict(reason("no_factor", _("This person has no second factor.")))
    factors(person).delete()
    sign_ins.end_all(person)
    changes.record("factors_reset", author, username=person.username)


@contextmanager
def _changing(person: User) -> Iterator[None]:
    with transactions.writing():
        current = User.objects.select_for_update(no_key=True).get(pk=person.pk)
        sign_ins.check_not_ended(person, current)
        if not current.has_usable_password():
            raise Conflict(reason("uses_provider", _("Your identity provider keeps your second factors.")))
        yield


def _missing_codes(person: User) -> list[str]:
    if factors(person).filter(type=Kind.RECOVERY_CODES).exists():
        return []
    return list(RecoveryCodes.activate(person).generate_codes())
