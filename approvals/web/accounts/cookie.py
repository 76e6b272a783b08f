"""Stores sessions, and signs their cookies."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends import db
from django.contrib.sessions.middleware import SessionMiddleware
from django.contrib.sessions.models import Session
from django.core.signing import BadSignature, Signer
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from approvals.db.prepared import prepared


def signed(session_key: str) -> str:
    return _signer().sign(session_key)


class SessionStore(db.SessionStore):
    """Reads sessions with prepared queries. It has the name of Django's class, since that salts the stored data."""

    def load(self) -> dict[str, Any]:
        for stored in _stored(self.session_key or "", timezone.now()):
            return self.decode(stored)
        return super().load()

    def exists(self, session_key: str) -> bool:
        return bool(_with_key(session_key))


@prepared
def _stored(key: str, now: datetime) -> QuerySet[Session, str]:
    return Session.objects.filter(session_key=key, expire_date__gt=now).values_list("session_data", flat=True)


@prepared
def _with_key(key: str) -> QuerySet[Session, str]:
    return Session.objects.filter(session_key=key).values_list("session_key", flat=True)


class SignedSessionMiddleware(SessionMiddleware):
    """Signs the session key in the cookie. The database has keys in the clear, so a key alone must not sign in."""

    def process_request(self, request: HttpRequest) -> None:
        try:
            key = _signer().unsign(request.COOKIES.get(settings.SESSION_COOKIE_NAME, ""))
        except BadSignature:
            key = None
        request.session = SessionStore(key)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response = super().process_response(request, response)
        if (cookie := response.cookies.get(settings.SESSION_COOKIE_NAME)) and cookie.value:
            cookie.set(cookie.key, *[signed(cookie.value)] * 2)
        return response


def _signer() -> Signer:
    return Signer(salt="secondkey.session", sep=".")
