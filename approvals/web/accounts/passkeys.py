"""The two halves of a passkey's ceremony. allauth's side is imported on first use, since it loads fido2."""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allauth.mfa.models import Authenticator
from django.forms import ValidationError
from django.http import HttpRequest, JsonResponse
from django.utils.translation import gettext as _

from admission.accounts import credentials
from admission.base import jsontext
from admission.base.errors import Invalid
from approvals.accounts import allauth_internals, sign_ins
from approvals.models import User
from approvals.web.accounts import session

_LONGEST_ANSWER = 32_000


class Refused(Exception):
    """Its text is for the person."""


def wants_challenge(request: HttpRequest) -> bool:
    return request.POST.get("step") == "challenge"


def challenge(person: User | None) -> JsonResponse:
    """With no person, any passkey may answer, and it must check a PIN or a fingerprint."""
    return JsonResponse({"get": allauth_internals.webauthn.begin_authentication(person)})


def challenge_for_new(person: User) -> JsonResponse:
    options = allauth_internals.webauthn.begin_registration(person, passwordless=False)
    # A device that can keep the username signs in alone. Any other is still a second factor.
    options["publicKey"]["authenticatorSelection"]["residentKey"] = "preferred"
    return JsonResponse({"create": options})


def answered(request: HttpRequest, person: User | None) -> Authenticator:
    """The passkey that answered the challenge, noted as a step of this sign-in."""
    forms, data = allauth_internals.webauthn_forms, request.POST
    form = forms.AuthenticateWebAuthnForm(data, user=person) if person else forms.LoginWebAuthnForm(data)
    with _checking(request) as credential:
        named = person or allauth_internals.webauthn.extract_user_from_response(credential)
        is_right = form.is_valid()
    if form.has_error("credential", "too_many_login_attempts"):
        raise Refused(form.errors["credential"][0])
    if not is_right:
        sign_ins.failed(named, "webauthn", session.address(request))
        raise _not_accepted()
    if not credentials.accepts_passkeys(has_password=named.has_usable_password()):
        sign_ins.failed(named, "webauthn", session.address(request))
        raise Refused(_("Your password has been reset. First use the link that your admin has for you."))
    form.save()
    return form.cleaned_data["credential"]


def registered(request: HttpRequest) -> dict[str, Any]:
    with _checking(request) as credential:
        allauth_internals.webauthn.complete_registration(credential)
    return dict(credential)


@contextmanager
def _checking(request: HttpRequest) -> Iterator[Any]:
    """fido2 meets a malformed answer with whichever error comes first."""
    answer = request.POST.get("credential", "")
    if len(answer) > _LONGEST_ANSWER:
        raise _not_accepted()
    try:
        # Ours refuses what could not be stored, but its decimals could not be stored either.
        jsontext.loads(answer.encode())
        yield json.loads(answer)
    except (Invalid, ValidationError, ValueError, TypeError, LookupError, AttributeError, struct.error):
        raise _not_accepted() from None


def _not_accepted() -> Refused:
    return Refused(_("That passkey was not accepted. Try again, or use another way."))
