import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.urls import include, path
from django.views.defaults import server_error

urlpatterns = [
    path("api/", include("approvals.api.urls")),
    path("", include("approvals.web.urls")),
]


def handler500(request: HttpRequest) -> HttpResponse:
    """A lost database is worth another try, whether a page or a middleware met it."""
    response = server_error(request)
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        response.status_code = 503
        response["Retry-After"] = "2"
    return response
