"""Who changed what in the installation, newest first."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from admission.roles import Right
from approvals.display.administration import event_in_words
from approvals.models import Event, Proposal
from approvals.web.access import needs
from approvals.web.queue import whole_number

PAGE_SIZE = 100


@needs(Right.READ_ALL)
@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    found = Event.objects.filter(card=None).order_by("-id")
    if before := whole_number(request.GET, "before"):
        found = found.filter(id__lt=before)
    events = list(found[: PAGE_SIZE + 1])
    proposals = Proposal.objects.in_bulk({event.data.get("proposal", 0) for event in events})
    rows = [(event, event_in_words(event), proposals.get(event.data.get("proposal"))) for event in events[:PAGE_SIZE]]
    older = events[PAGE_SIZE - 1].pk if len(events) > PAGE_SIZE else None
    return render(request, "admin/activity.html", {"rows": rows, "older": older})
