"""The inbox, with no card open."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from admission.accounts.roles import Right
from approvals.models import Card
from approvals.selectors.inbox import Inbox
from approvals.services import deadlines
from approvals.web import start
from approvals.web.access import needs
from approvals.web.accounts import signed_in
from approvals.web.queue import Queue


@needs(Right.SIGN_IN)
@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    deadlines.catch_up(Card.objects.filter(needs_attention=True))
    guide = start.guide() if user.is_admin and not Card.objects.exists() else None
    return render(request, "inbox/inbox.html", {"queue": Queue(Inbox(user), request.GET), "guide": guide})
