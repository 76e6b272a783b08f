"""Every page declares who may use it: with `needs`, or with Django's `login_not_required`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase

from admission.roles import Right
from approvals.web.accounts import signed_in

View = Callable[..., HttpResponseBase]


def needs(right: Right) -> Callable[[View], View]:
    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if right not in signed_in(request).rights:
                raise PermissionDenied
            return view(request, *args, **kwargs)

        guarded.right = right  # type: ignore[attr-defined]
        return guarded

    return guard
