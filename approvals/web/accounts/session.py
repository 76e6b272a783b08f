"""What a browser's session holds of its sign-in, and the ways into one."""

from datetime import datetime, timedelta
from typing import Any

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from admission.accounts import sign_in
from approvals.accounts.allauth_internals import clear_login, perform_login, record_authentication
from approvals.core.sign_in_methods import PROVED_AT, proved_at
from approvals.models import User

_STRANGERS_STAY = timedelta(minutes=15)


def address(request: HttpRequest) -> str:
    """The server has already put a trusted proxy's `X-Forwarded-For` in place of the proxy's own address."""
    return str(get_adapter().get_client_ip(request))


def enter(request: HttpRequest, person: User, method: str, onward: str = "/", **details: Any) -> HttpResponse:
    """Like the sign-in form once the password is right: whoever has a second factor is asked for it next."""
    if request.user.is_authenticated:
        get_adapter().logout(request)
    clear_login(request)
    record_authentication(request, person, method, **details)
    response: HttpResponse = perform_login(request, person, redirect_url=onward)
    return response


def note_proof(request: HttpRequest, at: datetime | None) -> None:
    request.session[PROVED_AT] = at.timestamp() if at else None


def limit_life(request: HttpRequest) -> None:
    """A fixed end, since Django would start the time afresh with every change to the session."""
    life = timedelta(seconds=settings.SESSION_COOKIE_AGE) if request.user.is_authenticated else _STRANGERS_STAY
    request.session.set_expiry(timezone.now() + life)


def may_change_factors(request: HttpRequest) -> bool:
    return sign_in.is_recent(proved_at(request.session), timezone.now(), sign_in.TO_CHANGE_FACTORS)


def to_confirmation(back_to: str) -> HttpResponseRedirect:
    return HttpResponseRedirect(reverse("confirm_identity", query={"next": back_to}))


def next_page(request: HttpRequest) -> str:
    asked = request.POST.get("next") or request.GET.get("next", "")
    return asked if asked.startswith("/") and url_has_allowed_host_and_scheme(asked, allowed_hosts=None) else "/"
