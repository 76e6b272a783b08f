"""The pages for signing in and for one's own account. allauth checks credentials, and the services do the writing."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils import translation

from approvals.models import User
from approvals.notify import receivers
from approvals.web.middleware import named_zone


def signed_in(request: HttpRequest) -> User:
    """Returns the person who is signed in, and refuses anyone else."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def remember_locale(request: HttpRequest, person: User) -> None:
    """Stores the browser's language and time zone, for the person's notices."""
    zone = named_zone(request)
    receivers.remember_locale(person, translation.get_language() or "", zone.key if zone else "")
