"""Identifies a caller by their token or session cookie, for the serving layer."""

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest, HttpResponse

from approvals.core import identities
from approvals.live.shares import Caller, CallerKind
from approvals.web.accounts.cookie import SignedSessionMiddleware

_sessions = SignedSessionMiddleware(lambda _request: HttpResponse())


def look_up(kind: CallerKind, secret: str) -> Caller | None:
    if kind is CallerKind.AGENT:
        token = identities.working_token(secret)
        return Caller(kind, str(token.agent_id)) if token else None
    request = HttpRequest()
    request.COOKIES = {settings.SESSION_COOKIE_NAME: secret}
    _sessions.process_request(request)
    person_id = request.session.get(SESSION_KEY)
    return Caller(kind, person_id) if person_id else None
