"""The inbox, with no card open."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from admission.accounts.roles import Right
from approvals.cards import sweep
from approvals.cards.inbox import Inbox
from approvals.models import Card
from approvals.web.access import needs
from approvals.web.accounts import signed_in
from approvals.web.inbox import getting_started
from approvals.web.inbox.queue import Queue


@needs(Right.SIGN_IN)
@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    sweep.catch_up(Card.objects.filter(needs_attention=True))
    guide = getting_started.guide() if user.is_admin and not Card.objects.exists() else None
    return render(request, "inbox/inbox.html", {"queue": Queue(Inbox(user), request.GET), "guide": guide})
