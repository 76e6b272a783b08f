"""The database holds each session's key in the clear. So the cookie is that key with a signature, which it lacks."""

from django.conf import settings
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponse


def signed(session_key: str) -> str:
    return _signer().sign(session_key)


class SignedSessionMiddleware(SessionMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        try:
            key = _signer().unsign(request.COOKIES.get(settings.SESSION_COOKIE_NAME, ""))
        except BadSignature:
            key = None
        request.session = self.SessionStore(key)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response = super().process_response(request, response)
        if (cookie := response.cookies.get(settings.SESSION_COOKIE_NAME)) and cookie.value:
            cookie.set(cookie.key, *[signed(cookie.value)] * 2)
        return response


def _signer() -> Signer:
    return Signer(salt="secondkey.session", sep=".")
