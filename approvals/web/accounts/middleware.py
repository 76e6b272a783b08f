"""Middleware that enforces the requirements on a request's credentials."""

from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from approvals.core.sign_in_methods import lacks_demanded_factor
from approvals.models import User
from approvals.web.middleware import Handler

_EXEMPT_URL_NAMES = frozenset(
    {"security", "add_app", "add_passkey", "confirm_identity", "end_sign_ins", "oidc_start", "oidc_callback"}
    | {"account_logout", "set_language", "banners", "link"}
)


class SecondFactorMiddleware:
    """Where a second factor is required, lets someone who has none do nothing but add one."""

    def __init__(self, get_response: Handler) -> None:
        if not settings.REQUIRE_SECOND_FACTOR:
            raise MiddlewareNotUsed
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *_view: Any) -> HttpResponseBase | None:
        name = request.resolver_match.url_name if request.resolver_match else None
        if name in _EXEMPT_URL_NAMES:
            return None
        return redirect("security") if isinstance(request.user, User) and lacks_demanded_factor(request.user) else None
