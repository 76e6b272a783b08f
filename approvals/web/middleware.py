"""What every page needs around it: the reader's time zone, and redirects that htmx cannot swallow."""

from collections.abc import Callable
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

Handler = Callable[[HttpRequest], HttpResponseBase]

TIME_ZONE_COOKIE = "secondkey_zone"


class HtmxRedirectMiddleware:
    """Make the whole page follow a redirect, so that the sign-in page never lands inside a fragment."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if request.headers.get("HX-Request") != "true" or not isinstance(response, HttpResponseRedirect):
            return response
        redirect = HttpResponseClientRedirect(response.url)
        redirect.cookies = response.cookies
        if events := response.get("HX-Trigger"):
            redirect["HX-Trigger"] = events
        return redirect


class TimeZoneMiddleware:
    """Show times in the zone that the browser named in a cookie, or else in the server's."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        with timezone.override(_zone_named(request.COOKIES.get(TIME_ZONE_COOKIE, ""))):
            return self.get_response(request)


def _zone_named(name: str) -> ZoneInfo | None:
    if not name:
        return None
    try:
        return ZoneInfo(unquote(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
