"""Signs a browser in, and manages what its session stores about that: its expiry and the time of authentication."""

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

_ANONYMOUS_SESSION_LIFE = timedelta(minutes=15)


def client_ip(request: HttpRequest) -> str:
    """Returns the client's IP address. The server has already applied a trusted proxy's `X-Forwarded-For`."""
    return str(get_adapter().get_client_ip(request))


def log_in(request: HttpRequest, person: User, method: str, next_url: str = "/", **details: Any) -> HttpResponse:
    """Signs a person in as the form does after a correct password: anyone with a second factor is asked for it."""
    if request.user.is_authenticated:
        get_adapter().logout(request)
    clear_login(request)
    record_authentication(request, person, method, **details)
    response: HttpResponse = perform_login(request, person, redirect_url=next_url)
    return response


def set_authenticated_at(request: HttpRequest, at: datetime | None) -> None:
    request.session[PROVED_AT] = at.timestamp() if at else None


def set_expiry(request: HttpRequest) -> None:
    """Gives the session a fixed expiry, since Django would restart a relative one with every change."""
    life = timedelta(seconds=settings.SESSION_COOKIE_AGE) if request.user.is_authenticated else _ANONYMOUS_SESSION_LIFE
    request.session.set_expiry(timezone.now() + life)


def may_change_factors(request: HttpRequest) -> bool:
    return sign_in.is_recent(proved_at(request.session), timezone.now(), sign_in.TO_CHANGE_FACTORS)


def redirect_to_confirmation(back_to: str) -> HttpResponseRedirect:
    return HttpResponseRedirect(reverse("confirm_identity", query={"next": back_to}))


def next_page(request: HttpRequest) -> str:
    """Returns the `next` parameter if it is a path on this site, and otherwise the inbox."""
    target = request.POST.get("next") or request.GET.get("next", "")
    return target if target.startswith("/") and url_has_allowed_host_and_scheme(target, allowed_hosts=None) else "/"
