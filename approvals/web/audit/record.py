"""One card's record, to read or to print."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from admission.accounts.roles import Right
from approvals.audit import checkpoints
from approvals.models import Card
from approvals.web.access import needs
from approvals.web.audit.story import Story


@needs(Right.READ_ALL)
@require_safe
@never_cache
def page(request: HttpRequest, card_id: UUID) -> HttpResponse:
    card = get_object_or_404(Card.objects.select_related("agent"), id=card_id)
    context = {"card": card, "state": card.state, "story": Story(card)}
    return render(request, "audit/record.html", context | {"key": checkpoints.own_key(), "now": timezone.now()})
