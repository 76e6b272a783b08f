"""The views that lead to the identity provider and back: to sign in, to reauthenticate, or to link an account."""

import logging
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.encoding import iri_to_uri
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from admission.accounts import sign_in
from admission.base.errors import Refusal
from approvals.accounts import sign_ins, single_sign_on
from approvals.accounts.allauth_internals import ratelimit
from approvals.accounts.single_sign_on import Identity
from approvals.display.wording.reasons import in_words
from approvals.web.accounts import session, signed_in
from approvals.web.accounts.login import redirect_confirmed

logger = logging.getLogger(__name__)


@login_not_required
@require_POST
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC.issuer:
        raise Http404
    from approvals.web.accounts import provider

    if too_many := ratelimit.consume_or_429(request, action="login"):
        return too_many  # type: ignore[no-any-return]
    purpose = request.POST.get("purpose") if request.user.is_authenticated else None
    if purpose == "link" and not session.may_change_factors(request):
        return session.redirect_to_confirmation(reverse("security"))
    if not request.user.is_authenticated:
        session.set_expiry(request)
    state = {"purpose": purpose, "person": request.user.pk, "next": session.next_page(request)}
    try:
        # Linking reauthenticates too, or whoever last used the provider in this browser would get the account.
        url = provider.begin(request, state | {"at": timezone.now().timestamp()}, reauthenticate=bool(purpose))
    except provider.Failed as failure:
        return _failed(request, failure)
    # This is a page and no redirect, since the content security policy lets a form lead only to this server.
    response = render(request, "account/to_provider.html", {"url": url, "provider": settings.OIDC.name})
    response["Refresh"] = f"0; url={iri_to_uri(url)}"
    return response


@login_not_required
@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC.issuer:
        raise Http404
    from approvals.web.accounts import provider

    state = provider.pop_state(request)
    if state is None or (state["purpose"] and state["person"] != request.user.pk):
        return _refused(request, _("This attempt has expired, or was begun in another browser. Start again."))
    if "code" not in request.GET:
        logger.warning("The identity provider refused a sign-in: %r", request.GET.get("error", "")[:40])
        return _refused(request, _("The provider did not sign you in."))
    try:
        identity, auth_time = provider.finish(request, state)
        if state["purpose"] == "confirm":
            return _confirm(request, state, identity, auth_time)
        is_linking = state["purpose"] == "link"
        person = single_sign_on.link(signed_in(request), identity) if is_linking else single_sign_on.admit(identity)
        stamp = auth_time and auth_time.timestamp()
        response = session.log_in(request, person, "provider", state["next"], auth_time=stamp)
    except provider.Failed as failure:
        return _failed(request, failure)
    except Refusal as refusal:
        return _refused(request, in_words(refusal.reason))
    if is_linking:
        messages.success(request, _("Linked. From now on you sign in through your provider."))
    return response


def _confirm(
    request: HttpRequest, state: dict[str, Any], identity: Identity, auth_time: datetime | None
) -> HttpResponse:
    person = signed_in(request)
    if single_sign_on.owner_of(identity.subject) != person:
        sign_ins.record_failure(person, "provider", identity.address)
        return _refused(request, _("You signed in at the provider as someone else."))
    single_sign_on.admit(identity)
    if not sign_in.was_asked_again(auth_time, datetime.fromtimestamp(state["at"], UTC)):
        sign_ins.record_failure(person, "provider", identity.address)
        return _not_asked_again(request, auth_time, state["next"])
    sign_ins.record_confirmation(person, "provider", identity.address)
    session.set_authenticated_at(request, auth_time)
    return redirect_confirmed(request, state["next"])


def _not_asked_again(request: HttpRequest, auth_time: datetime | None, next_url: str) -> HttpResponse:
    """Explains that the provider did not reauthenticate the person, and what they can do about it."""
    if auth_time is None:
        logger.warning("The identity provider sent no auth_time, so nobody can confirm who they are with it")
    if not settings.OIDC.is_google:
        return _refused(request, _("The provider did not say that it has just checked who you are. Tell an admin."))
    if auth_time is None:
        why = _(
            "Google did not say when you last signed in. Ask an admin to turn on Session age claims for this "
            "application in the Google Auth Platform."
        )
        return _refused(request, why)
    why = _(
        "Google does not ask for your password while you are signed in there. Sign out of Google in another tab, "
        "then try again here, and sign in when Google asks."
    )
    return _refused(request, why, again=reverse("confirm_identity", query={"next": next_url}))


def _failed(request: HttpRequest, failure: Exception) -> HttpResponse:
    logger.error("The identity provider cannot be used: %s", failure)
    return _refused(request, _("The provider cannot be used just now. The server's log has the cause."), 502)


def _refused(request: HttpRequest, why: str, status: int = 403, *, again: str = "") -> HttpResponse:
    return render(request, "account/provider_refused.html", {"why": why, "again": again}, status=status)
