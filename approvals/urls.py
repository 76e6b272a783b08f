import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import include, path
from django.views.defaults import bad_request, server_error

from approvals.api import public
from approvals.db import storage

urlpatterns = [
    path(".well-known/jwks.json", public.keys),
    path("api/", include("approvals.api.urls")),
    path("", include("approvals.web.urls")),
]


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django takes a session that it could not save for one that was deleted."""
    return _unavailable() if storage.is_outage(exception) else bad_request(request, exception)


def handler500(request: HttpRequest) -> HttpResponse:
    """A lost database is worth another try, whether a page or a middleware met it."""
    return _unavailable() if storage.is_outage(sys.exception()) else server_error(request)


def _unavailable() -> HttpResponse:
    # Without the request, since the context processors read the database.
    return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "2"})
