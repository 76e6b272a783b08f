"""The allauth adapters, which record sign-ins in the audit log and encrypt second factors."""

from datetime import UTC, datetime
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from approvals.accounts import people, sign_ins
from approvals.accounts.allauth_internals import get_authentication_records
from approvals.core.identities import normal_username, person_named
from approvals.models import User
from approvals.models.sealed import seal, unseal
from approvals.web.accounts import devices, remember_locale, session, signed_in


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_login(self, request: HttpRequest, user: User, **details: Any) -> Any:
        if not user.is_active:
            step = get_authentication_records(request, user)[-1]
            sign_ins.record_failure(user, _method(step), session.client_ip(request))
        return super().pre_login(request, user, **details)

    def login(self, request: HttpRequest, user: User) -> None:
        steps = get_authentication_records(request, user)
        # This comes first, so that nobody is signed in without a record of it.
        sign_ins.record_sign_in(user, dict.fromkeys(map(_method, steps)), session.client_ip(request))
        super().login(request, user)
        session.set_authenticated_at(request, _proved_at(steps[-1]))
        session.set_expiry(request)
        devices.after_sign_in(request, user)
        remember_locale(request, user)

    def logout(self, request: HttpRequest) -> None:
        person = signed_in(request)
        devices.before_sign_out(request, person)
        super().logout(request)
        sign_ins.record_sign_out(person)

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        if person := person_named(credentials.get("username", "")):
            sign_ins.record_failure(person, "password", session.client_ip(request))

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        # allauth's key contains the Host header, so a guesser would get a new count with each port that they named.
        return f"password:{normal_username(credentials.get('username', ''))}"

    def set_password(self, user: User, password: str) -> None:
        # allauth would save the whole row, and so undo a deactivation or a change of role made meanwhile.
        people.change_own_password(user, password, devices.browser_of(self.request))

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("inbox")

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        # The page that follows already shows that signing in worked.
        if message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, *args, **kwargs)


class FactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        return unseal(encrypted_text)

    def _get_user_identifier(self, user: User) -> str:
        return user.username

    def _get_site_name(self) -> str:
        return "Secondkey"


def _method(step: dict[str, Any]) -> str:
    return str(step.get("type", step["method"]))


def _proved_at(last_step: dict[str, Any]) -> datetime | None:
    """Returns when the person last authenticated. A provider may rely on its own sign-in, which can be weeks old."""
    if last_step["method"] != "provider":
        return timezone.now()
    return datetime.fromtimestamp(last_step["auth_time"], UTC) if "auth_time" in last_step else None
