"""When a card was put on a person's page. The time travels in the decision's form, signed, and is not stored."""

from datetime import timedelta

from django.core import signing
from django.http import HttpRequest
from django.utils import timezone

from approvals.web.accounts import signed_in

FIELD = "shown"


def stamp(request: HttpRequest, digest: str) -> str:
    """A form that comes back with a fault keeps its first time, since the card has been there all along."""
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
