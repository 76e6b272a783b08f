"""Signing in. allauth checks passwords, codes, passkeys and tokens; the pages are ours, and services do the writing."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils import translation

from approvals.models import User
from approvals.notify import receivers
from approvals.web.middleware import named_zone


def signed_in(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def remember_locale(request: HttpRequest, person: User) -> None:
    zone = named_zone(request)
    receivers.remember_locale(person, translation.get_language() or "", zone.key if zone else "")
