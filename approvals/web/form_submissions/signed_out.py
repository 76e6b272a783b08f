"""Handles a form that arrives after its sign-in has ended. Nothing is done, and a message says so."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import middleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.middleware.csrf import get_token
from django.urls import reverse
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from approvals.web.access import read_only_page
from approvals.web.accounts import signed_in
from approvals.web.accounts.session import next_page
from approvals.web.form_submissions.pages import referring_page


class LoginRequiredMiddleware(middleware.LoginRequiredMiddleware):
    """Explains that a form was not processed. Django's own would silently lead back to its URL with a GET."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        if request.method in ("GET", "HEAD") and "HX-Request" not in request.headers:
            return super().handle_no_permission(request, view_func)
        if request.method in ("GET", "HEAD") or "Secondkey-Background" in request.headers:
            # Nobody pressed a button, so the page stays as it is, with what was typed into it.
            return HttpResponse(status=401)  # type: ignore[return-value]
        if request.path_info == reverse("stop"):
            text = _("Nothing was stopped, because your sign-in had ended. Sign in, and stop it again.")
            next_url = reverse("stop", query={"unsent": "1"})
        else:
            text = _("Nothing was done, because your sign-in had ended. Sign in, and try again.")
            next_url = reverse("not_sent", query={"next": referring_page(request)})
        messages.error(request, text)
        return redirect_to_login(next_url, settings.LOGIN_URL)


@read_only_page(Right.SIGN_IN)
def not_sent(request: HttpRequest) -> HttpResponse:
    messages.warning(request, _("You are signed in again. What you sent before that was not done."))
    return HttpResponseRedirect(next_page(request))


@read_only_page(Right.SIGN_IN)
def token(request: HttpRequest) -> HttpResponse:
    """Returns the current CSRF token to a page that has stayed open, since signing in replaces it."""
    return JsonResponse({"person": str(signed_in(request).pk), "token": get_token(request)})
