"""The pages that say what became of a form. Each has a URL, so that htmx can lead there and a reload is safe."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import middleware
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from admission.accounts.roles import Right
from approvals.web.access import read_only_page
from approvals.web.accounts import signed_in
from approvals.web.accounts.session import next_page


@login_not_required
@require_safe
def already_sent(request: HttpRequest) -> HttpResponse:
    return render(request, "submissions/already_sent.html", {"next": next_page(request)})


@login_not_required
@require_safe
def unanswered(request: HttpRequest) -> HttpResponse:
    return render(request, "submissions/unanswered.html", {"next": next_page(request)})


def to_already_sent(request: HttpRequest, next_url: str | None = None) -> HttpResponseBase:
    return _redirect(request, reverse("already_sent", query={"next": next_url or referring_page(request)}))


def to_unanswered(request: HttpRequest) -> HttpResponseBase:
    return _redirect(request, reverse("unanswered", query={"next": referring_page(request)}))


def referring_page(request: HttpRequest) -> str:
    """Returns the page that the form was on, or else the inbox. The form's own URL may accept only a POST."""
    try:
        page = urlsplit(request.headers.get("Referer", ""))
    except ValueError:
        return "/"
    if page.netloc != request.get_host() or not page.path.startswith("/") or page.path.startswith(("//", "/\\")):
        return "/"
    return f"{page.path}?{page.query}" if page.query else page.path


def _redirect(request: HttpRequest, address: str) -> HttpResponseBase:
    if "HX-Request" in request.headers:
        return HttpResponseClientRedirect(address)
    return HttpResponseRedirect(address, status=303)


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
