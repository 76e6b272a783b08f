"""Django reports a session that could not be saved as a bad request."""

from django.db import OperationalError, connection
from django.http import HttpResponse
from django.urls import path

from admission.accounts.roles import Right
from approvals.urls import handler400, handler500, urlpatterns as real  # noqa: F401 - this module is the URLconf.
from approvals.web.access import needs


def remember(request):
    request.session["seen"] = True
    return HttpResponse()


urlpatterns = [path("remember", needs(Right.SIGN_IN)(remember)), *real]


def test_it_is_a_503(site, settings):
    settings.ROOT_URLCONF = __name__
    ada = site.person()

    def full(run, statement, *rest):
        if statement.startswith('UPDATE "django_session"'):
            raise OperationalError("database or disk is full")
        return run(statement, *rest)

    with connection.execute_wrapper(full):
        response = ada.http.get("/remember")

    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    assert "cannot use its database" in response.text
