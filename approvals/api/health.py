"""Answers `/healthz`, `/readyz` and `/metrics`. It comes early, since a probe knows no host name and no HTTPS."""

from collections.abc import Callable

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils import timezone

from approvals.api import metrics
from approvals.cards import clock_steps, sweep
from approvals.core import secret_key
from approvals.db import storage

_MISSED_HEARTBEATS = 4


class HealthMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        path = request.path.removesuffix("/")
        if path == "/metrics" and settings.METRICS_TOKEN:
            return metrics.answer(request)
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
        if fault := storage.fault():
            return fault
    except secret_key.AnotherKey:
        return "The secret key was changed. Start this process again with the new one."
    except DatabaseError:
        return "The database does not answer."
    if swept_at is None or abs(timezone.now() - swept_at) > _MISSED_HEARTBEATS * sweep.HEARTBEAT:
        return "No recent sweep. Is a worker running, and can it write to the database?"
    return None
