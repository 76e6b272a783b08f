"""The WebAuthn ceremonies: issues challenges for passkeys, and verifies the browser's responses."""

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

_LONGEST_RESPONSE = 32_000


class Refused(Exception):
    """A passkey was not accepted. The message is shown to the person."""


def wants_challenge(request: HttpRequest) -> bool:
    return request.POST.get("step") == "challenge"


def challenge(person: User | None) -> JsonResponse:
    """Begins authentication. With no person, any passkey may respond, and it must check a PIN or a fingerprint."""
    return JsonResponse({"get": allauth_internals.webauthn.begin_authentication(person)})


def begin_registration(person: User) -> JsonResponse:
    options = allauth_internals.webauthn.begin_registration(person, passwordless=False)
    # A device that can store the username signs in alone. Any other is still a second factor.
    options["publicKey"]["authenticatorSelection"]["residentKey"] = "preferred"
    return JsonResponse({"create": options})


def authenticate(request: HttpRequest, person: User | None) -> Authenticator:
    """Returns the passkey that signed the challenge, and records it as a step of this sign-in."""
    forms, data = allauth_internals.webauthn_forms, request.POST
    form = forms.AuthenticateWebAuthnForm(data, user=person) if person else forms.LoginWebAuthnForm(data)
    with _parsed_response(request) as credential:
        owner = person or allauth_internals.webauthn.extract_user_from_response(credential)
        is_valid = form.is_valid()
    if form.has_error("credential", "too_many_login_attempts"):
        raise Refused(form.errors["credential"][0])
    if not (is_valid and credentials.accepts_passkeys(has_password=owner.has_usable_password())):
        sign_ins.record_failure(owner, "webauthn", session.client_ip(request))
        after_reset = _("Your password has been reset. First use the link that your admin has for you.")
        raise Refused(after_reset) if is_valid else _not_accepted()
    form.save()
    return form.cleaned_data["credential"]


def complete_registration(request: HttpRequest) -> dict[str, Any]:
    """Verifies the response to a registration challenge, and returns the credential to store."""
    with _parsed_response(request) as credential:
        allauth_internals.webauthn.complete_registration(credential)
    return dict(credential)


@contextmanager
def _parsed_response(request: HttpRequest) -> Iterator[Any]:
    """Yields the parsed response, and refuses a malformed one, for which fido2 raises all kinds of errors."""
    response = request.POST.get("credential", "")
    if len(response) > _LONGEST_RESPONSE:
        raise _not_accepted()
    try:
        # `jsontext` refuses what cannot be stored. Its own result has decimals, which cannot be stored either.
        jsontext.loads(response.encode())
        yield json.loads(response)
    except (Invalid, ValidationError, ValueError, TypeError, LookupError, AttributeError, struct.error):
        raise _not_accepted() from None


def _not_accepted() -> Refused:
    return Refused(_("That passkey was not accepted. Try again, or use another way."))
