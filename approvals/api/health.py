"""Answers `/healthz`, `/readyz` and `/metrics`. It comes early, since a probe knows no host name and no HTTPS."""

import hmac
from collections.abc import Callable
from hashlib import sha256

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, JsonResponse
from django.utils import timezone

from approvals.cards import clock_steps, sweep
from approvals.core import secret_key
from approvals.db import outages

_MISSED_HEARTBEATS = 4


class HealthMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        path = request.path.removesuffix("/")
        if path == "/metrics" and settings.METRICS_TOKEN:
            return _metrics(request)
        if path not in ("/healthz", "/readyz"):
            return self.get_response(request)
        if path == "/readyz" and (fault := _fault()):
            return JsonResponse({"status": "not_ready", "detail": fault}, status=503, headers={"Retry-After": "2"})
        return JsonResponse({"status": "ok"})


def _fault() -> str | None:
    """Returns why this process is not ready, or None if it is."""
    try:
        swept_at = clock_steps.swept_at()
        secret_key.require(secret_key.stored_fingerprint())
        if fault := outages.fault():
            return fault
    except secret_key.WrongSecretKey:
        return "The secret key was changed. Start this process again with the new one."
    except DatabaseError:
        return "The database does not answer."
    if swept_at is None or abs(timezone.now() - swept_at) > _MISSED_HEARTBEATS * sweep.HEARTBEAT:
        return "No recent sweep. Is a worker running, and can it write to the database?"
    return None


def _metrics(request: HttpRequest) -> HttpResponse:
    if not _has_the_token(request):
        text = "Send the header 'Authorization: Bearer TOKEN', with the value of SECONDKEY_METRICS_TOKEN.\n"
        return HttpResponse(text, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    if request.method not in ("GET", "HEAD"):
        return HttpResponseNotAllowed(["GET", "HEAD"])
    # Imported late: an installation that nobody scrapes need not load them.
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    from approvals.operations.monitoring import Collector

    return HttpResponse(generate_latest(Collector()), CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})


def _has_the_token(request: HttpRequest) -> bool:
    scheme, _space, given = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    # Hashed, so that the time taken does not reveal the length either. WSGI decodes a header as Latin-1.
    theirs, ours = sha256(given.strip().encode("latin-1", "replace")), sha256(settings.METRICS_TOKEN.encode())
    return hmac.compare_digest(theirs.digest(), ours.digest()) and scheme.lower() == "bearer"
