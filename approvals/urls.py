"""The root URLconf, and the error handlers that answer 503 when the database is lost."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import include, path
from django.views.defaults import bad_request, server_error

from approvals.api import public
from approvals.db import outages

urlpatterns = [
    path(".well-known/jwks.json", public.jwks),
    path("api/", include("approvals.api.urls")),
    path("", include("approvals.web.urls")),
]


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Also answers 503, since Django reports a session that it could not save as a bad request."""
    return _unavailable() if outages.is_outage(exception) else bad_request(request, exception)


def handler500(request: HttpRequest) -> HttpResponse:
    """Answers 503 for a lost database, whether a page or a middleware met it, since another try may work."""
    return _unavailable() if outages.is_outage(sys.exception()) else server_error(request)


def _unavailable() -> HttpResponse:
    # It is rendered without the request, since the context processors read the database.
    return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "2"})
