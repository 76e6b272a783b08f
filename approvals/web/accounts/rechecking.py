"""Checks a request's credentials again when it writes."""

from functools import partial

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from rest_framework import exceptions

from admission.accounts import sign_in
from approvals.core import identities, transactions
from approvals.models import Token, User
from approvals.web.middleware import Handler


class RecheckMiddleware:
    """Has each transaction check the token or sign-in again under its lock, since either may have just ended."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method in ("GET", "HEAD"):
            return self.get_response(request)
        with transactions.checked_by(partial(_check, request)):
            return self.get_response(request)


def _check(request: HttpRequest) -> None:
    # Django REST framework sets `auth` and `user` on Django's own request too.
    if isinstance(token := getattr(request, "auth", None), Token):
        _check_token(token, secret=request.META["HTTP_AUTHORIZATION"].split()[1])
    elif isinstance(person := getattr(request, "user", None), User) and not _is_still_signed_in(request, person):
        if request.path_info.startswith("/api/v1/"):
            raise exceptions.PermissionDenied("Your sign-in has ended, or your role has changed.", "signed_out")
        raise PermissionDenied


def _check_token(token: Token, secret: str) -> None:
    if (current := identities.working_token(secret)) is None:
        raise exceptions.AuthenticationFailed("This token is not valid.", "invalid_token")
    # The view has handed this very object to the service, which routes a new card by it.
    for field in ("name", "former_names", "environments", "owner"):
        setattr(token.agent, field, getattr(current.agent, field))


def _is_still_signed_in(request: HttpRequest, person: User) -> bool:
    if not sign_in.may_still_write(_account(person), _account(User.objects.get(pk=person.pk))):
        return False
    # A sign-in that this request has begun may have no key yet.
    return (key := request.session.session_key) is None or request.session.exists(key)


def _account(person: User) -> sign_in.Account:
    return sign_in.Account(person.is_active, person.role, person.get_session_auth_hash())
