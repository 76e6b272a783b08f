"""Checks that this process has the secret key with which the database was set up."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError
from django.db.models import QuerySet

from approvals.config import keys
from approvals.db.prepared import prepared
from approvals.models import Installation


class WrongSecretKey(ImproperlyConfigured, OperationalError):
    """This process has the wrong key. To a running one it counts as an outage: 503, and nothing is written."""

    def __init__(self) -> None:
        super().__init__(
            "This database was set up with another secret key. Give every process the same SECONDKEY_SECRET_KEY, "
            "or the same data directory, and start it again. To change the key, run "
            "`secondkey migrate --accept-new-key` with the old one, if you have it, in SECONDKEY_OLD_SECRET_KEY."
        )


def stored_fingerprint() -> str:
    """Returns the fingerprint of the database's key, which is empty until the first `migrate` has ended."""
    return next(iter(_fingerprint()), "")


@prepared
def _fingerprint() -> QuerySet[Installation, str]:
    return Installation.objects.values_list("key_fingerprint", flat=True)


def require(fingerprint: str) -> None:
    """Refuses another key, under which events would look forged, and secrets and receipts would be unusable."""
    if fingerprint and fingerprint != keys.fingerprint(settings.SECRET_KEY):
        raise WrongSecretKey
