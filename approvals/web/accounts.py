"""Who is signed in, and sign-in as django-allauth sees it."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.urls import reverse
from django.utils import translation

from approvals.models import User
from approvals.services import accounts, receivers
from approvals.web.middleware import named_zone


def signed_in(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def remember_locale(request: HttpRequest, person: User) -> None:
    zone = named_zone(request)
    receivers.remember_locale(person, translation.get_language() or "", zone.key if zone else "")


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        remember_locale(request, user)

    def set_password(self, user: User, password: str) -> None:
        # allauth would save the whole row, and so undo a deactivation or a change of role made meanwhile.
        accounts.change_own_password(user, password)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("inbox")

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        # The page that follows already shows that signing in worked.
        if message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, *args, **kwargs)
