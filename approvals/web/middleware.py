"""Middleware for the pages: the reader's language and time zone, redirects under htmx, and the download limit."""

from collections.abc import Callable
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone, translation
from django.utils.cache import add_never_cache_headers, patch_vary_headers
from django_htmx.http import HttpResponseClientRedirect

from approvals.display.wording.times import zone_named
from approvals.live.bodies import NO_DOWNLOADS
from approvals.live.threads import is_unbounded

Handler = Callable[[HttpRequest], HttpResponseBase]

TIME_ZONE_COOKIE = "secondkey_zone"


class _Middleware:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response


class HtmxRedirectMiddleware(_Middleware):
    """Makes the whole page follow a redirect, so that the sign-in page never lands inside a fragment."""

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if request.headers.get("HX-Request") != "true" or not isinstance(response, HttpResponseRedirect):
            return response
        redirect = HttpResponseClientRedirect(response.url)
        redirect.cookies = response.cookies
        if events := response.get("HX-Trigger"):
            redirect["HX-Trigger"] = events
        return redirect


class LocaleMiddleware(_Middleware):
    """Activates the language that was chosen, or else the browser's, and the time zone that a cookie names.

    Django's own middleware would leave the language active in the thread, for whatever runs there next.
    """

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        with timezone.override(named_zone(request)):
            if request.path_info.startswith("/api/"):
                # Programs read the API, so it stays English.
                return self.get_response(request)
            with translation.override(translation.get_language_from_request(request)):
                response = self.get_response(request)
        patch_vary_headers(response, ["Accept-Language", "Cookie"])
        return response


def named_zone(request: HttpRequest) -> ZoneInfo | None:
    return zone_named(unquote(request.COOKIES.get(TIME_ZONE_COOKIE, "")))


class DownloadLimitMiddleware(_Middleware):
    """Answers 429 in place of a download when the caller, or the server, already runs as many as it may."""

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if not (request.META.get("asgi.scope", {}).get(NO_DOWNLOADS) and is_unbounded(response)):
            return response
        refusal = render(request, "too_many_downloads.html", status=429)
        refusal["Retry-After"] = "10"
        add_never_cache_headers(refusal)
        return refusal
