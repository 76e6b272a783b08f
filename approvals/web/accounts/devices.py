"""Turns push on and off for the browser that asks, and ends it when its person signs out there."""

import secrets
from datetime import timedelta
from typing import Any

from allauth.account import views as account
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from admission.accounts.roles import Right
from admission.base.errors import Invalid
from approvals.display.wording import sign_ins as wording
from approvals.display.wording.reasons import translated
from approvals.models import User
from approvals.models.accounts import hash_secret
from approvals.notify import receivers
from approvals.push import devices, vapid
from approvals.push.subscriptions import Subscription
from approvals.web.access import form_page
from approvals.web.accounts import remember_locale, signed_in
from approvals.web.forms import whole_number

COOKIE = "secondkey_device"
_COOKIE_LIFE = timedelta(days=400)
"""The longest that browsers allow."""


def browser_of(request: HttpRequest) -> str:
    """Empty for a browser that has not turned push on."""
    return hash_secret(cookie) if (cookie := request.COOKIES.get(COOKIE)) else ""


def context(request: HttpRequest) -> dict[str, Any]:
    """Returns the context for `account/devices.html`."""
    own, browser = list(devices.of(signed_in(request)).select_related("device").order_by("id")), browser_of(request)
    return {"devices": own, "this_device": next((each for each in own if each.device.browser == browser), None)}


def after_sign_in(request: HttpRequest, person: User) -> None:
    """Whoever signs in on another person's device does not get that person's notices."""
    if browser := browser_of(request):
        receivers.drop(None, devices.in_browser(browser).exclude(person=person))
        request.session[devices.SESSION_KEY] = browser


def before_sign_out(request: HttpRequest, person: User) -> None:
    if browser := request.session.get(devices.SESSION_KEY):
        receivers.drop(person, devices.in_browser(browser))


@login_not_required
def sign_out(request: HttpRequest) -> HttpResponse:
    response: HttpResponse = account.logout(request)
    if request.method == "POST" and browser_of(request):
        response.delete_cookie(COOKIE)
        # This removes the service worker, so that a push which is already on its way is not shown either.
        response["Clear-Site-Data"] = '"storage"'
    return response


@form_page(Right.SIGN_IN)
@require_POST
def change(request: HttpRequest) -> HttpResponse:
    person = signed_in(request)
    if "remove" in request.POST:
        receivers.drop(person, devices.of(person).filter(pk=whole_number(request.POST, "remove")))
        messages.success(request, _("That device gets no more notices."))
        return redirect("notices")
    match request.POST.get("do"):
        case "key":
            return JsonResponse({"key": vapid.public_key()})
        case "on":
            return _turn_on(request, person)
    raise BadRequest("No such change.")


def _turn_on(request: HttpRequest, person: User) -> HttpResponse:
    subscription = Subscription(*(request.POST.get(name, "") for name in ("endpoint", "p256dh", "auth")))
    if request.POST.get("key") != vapid.public_key():
        return JsonResponse({"error": _("The server's key has changed. Try again.")}, status=400)
    cookie = request.COOKIES.get(COOKIE, "")
    if not (cookie.isascii() and cookie.isalnum()):
        cookie = secrets.token_hex(32)
    label = "".join(filter(str.isprintable, wording.browser(request.headers.get("User-Agent", ""))))
    remember_locale(request, person)
    try:
        devices.turn_on(person, hash_secret(cookie), label, subscription)
    except Invalid as refusal:
        return JsonResponse({"error": translated(refusal.errors[0].detail)}, status=400)
    request.session[devices.SESSION_KEY] = hash_secret(cookie)
    messages.success(request, _("This device now gets your notices. A test is on its way."))
    response = JsonResponse({})
    is_secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(COOKIE, cookie, max_age=_COOKIE_LIFE, secure=is_secure, httponly=True, samesite="Lax")
    return response
