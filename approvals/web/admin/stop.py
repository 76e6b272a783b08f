"""The views that turn a stop switch on and off."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from admission.accounts.roles import Right
from admission.base.errors import Invalid
from approvals.core import pauses
from approvals.display.wording.reasons import in_words, translated
from approvals.web import context
from approvals.web.access import form_page, needs
from approvals.web.accounts import signed_in
from approvals.web.form_submissions.pages import referring_page


@form_page(Right.PAUSE)
def page(request: HttpRequest) -> HttpResponse:
    user, errors, filters = signed_in(request), [], _filters(request)
    if request.method == "POST":
        # In an emergency nobody should have to write first.
        reason = request.POST.get("reason", "").strip() or _("Stopped by %(name)s.") % {"name": user.username}
        try:
            if filters or "everything" in request.POST:
                switch = pauses.pause(user, reason, **filters)
                # Other pages may need the write lock for which the switch waits.
                return _redirect_back(request) if switch.pk else _render(request, {"waiting": switch}, status=202)
            errors = [_("Choose what to stop.")]
        except pauses.NotStored as refusal:
            return _render(request, {"errors": [in_words(refusal.reason)], "reason": reason}, status=503)
        except Invalid as refusal:
            errors = [translated(error.detail) for error in refusal.errors]
    elif "unsent" in request.GET:
        errors = [_("Nothing was stopped, because your sign-in had ended. Choose again what to stop.")]
    shown = {"errors": errors, "reason": request.POST.get("reason", "")}
    return _render(request, shown, status=400 if request.method == "POST" else 200)


@needs(Right.ADMINISTER)
@require_POST
def resume(request: HttpRequest) -> HttpResponse:
    try:
        if pauses.resume(signed_in(request), **_filters(request)):
            messages.success(request, _("That stop switch is off."))
    except Invalid as refusal:
        messages.warning(request, translated(refusal.errors[0].detail))
    return _redirect_back(request)


def _render(request: HttpRequest, shown: dict[str, Any], status: int) -> HttpResponse:
    return render(request, "admin/stop.html", shown | {"choices": context.stoppable(most=None)}, status=status)


def _filters(request: HttpRequest) -> dict[str, str]:
    return {name: request.POST[name] for name in ("agent", "environment") if name in request.POST}


def _redirect_back(request: HttpRequest) -> HttpResponse:
    """Redirects to the referrer, since a banner that came in a live update does not know which page it is on."""
    came_from = referring_page(request)
    # The stop page's query is dropped, since it may say that nothing was stopped.
    return HttpResponseRedirect(reverse("stop") if urlsplit(came_from).path == reverse("stop") else came_from)
