"""Access control. Every page declares who may use it, with `needs` or with Django's `login_not_required`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_safe

from admission.accounts.roles import Right
from admission.base.errors import Forbidden, Refusal
from approvals.web.accounts import signed_in

View = Callable[..., HttpResponseBase]


def needs(right: Right, *, to_post: Right | None = None) -> Callable[[View], View]:
    """Restricts a view to people who have `right`. Any method but GET and HEAD also needs `to_post`."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            needed = {right} if request.method in ("GET", "HEAD") else {right, to_post or right}
            if not needed <= signed_in(request).rights:
                raise PermissionDenied
            return view(request, *args, **kwargs)

        guarded.right = right  # type: ignore[attr-defined]
        guarded.right_to_post = to_post or right  # type: ignore[attr-defined]
        return guarded

    return guard


def read_only_page(right: Right) -> Callable[[View], View]:
    """Decorates a page that needs `right`, takes only GET and HEAD, and is never cached."""
    return lambda view: needs(right)(require_safe(never_cache(view)))


def form_page(right: Right, *, to_post: Right | None = None) -> Callable[[View], View]:
    """Combines `needs` and `takes_forms`."""
    return lambda view: needs(right, to_post=to_post)(takes_forms(view))


def takes_forms(view: View) -> View:
    """Allows GET, HEAD and POST, forbids caching, and leaves what was posted out of error reports."""
    return require_http_methods(["GET", "HEAD", "POST"])(sensitive_post_parameters()(never_cache(view)))


def status_of(refusal: Refusal) -> int:
    """Returns the HTTP status of a page that shows this refusal."""
    return 403 if isinstance(refusal, Forbidden) else 409
