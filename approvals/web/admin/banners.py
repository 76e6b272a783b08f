"""Keeps the banners current on pages that have no queue. Those that have one hear of both from `web.live`."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals.live import parking
from approvals.selectors import policy
from approvals.web import context
from approvals.web.forms import whole_number
from approvals.web.live import LONGEST_WAIT


@login_not_required
@require_safe
@never_cache
def news(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return HttpResponse(status=401)
    stamp, fingerprint = policy.stamp(), context.banners_fingerprint(request.user)
    if fingerprint != request.GET.get("seen"):
        response = render(request, "parts/banners.html")
        response["Secondkey-Seen"] = fingerprint
        return response
    if wait := min(whole_number(request.GET, "wait"), LONGEST_WAIT):
        parking.hold(request, {parking.INSTALLATION: stamp}, wait)
    return HttpResponse(status=204)
