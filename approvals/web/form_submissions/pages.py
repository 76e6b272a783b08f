"""The pages that say what became of a form. Each has a URL, so that htmx can lead there and a reload is safe."""

from urllib.parse import urlsplit

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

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
