"""Measures how long a card was on a person's screen, by a signed timestamp in the decision's form."""

from datetime import timedelta

from django.core import signing
from django.http import HttpRequest
from django.utils import timezone

from approvals.web.accounts import signed_in

FIELD = "shown"


def stamp(request: HttpRequest, digest: str) -> str:
    """Signs the present time. A form that comes back with an error keeps its first, since the card stayed in view."""
    since = _sent(request, digest) or timezone.now().timestamp()
    return _signer(request, digest).sign(f"{since:.3f}")


def elapsed(request: HttpRequest, digest: str) -> timedelta | None:
    if (since := _sent(request, digest)) is None:
        return None
    seconds = timezone.now().timestamp() - since
    # Another machine's clock may have made the stamp.
    return timedelta(seconds=seconds) if seconds > -0.001 else None


def _sent(request: HttpRequest, digest: str) -> float | None:
    try:
        return float(_signer(request, digest).unsign(request.POST.get(FIELD, "")))
    except signing.BadSignature:
        return None


def _signer(request: HttpRequest, digest: str) -> signing.Signer:
    return signing.Signer(salt=f"shown:{signed_in(request).pk}:{digest}")
