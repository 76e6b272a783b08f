"""The admin page that lists reviewers' feedback beside the rules that routed each card."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from admission.accounts.roles import Right
from admission.card.lifecycle import Verdict
from admission.policy.matrix import DEFAULTS
from approvals.core import policy
from approvals.models import Decision
from approvals.web.access import needs
from approvals.web.forms import whole_number

PAGE_SIZE = 50


@needs(Right.READ_ALL)
@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    feedback = (
        Decision.objects.filter(verdict=Verdict.FEEDBACK).select_related("by", "card__agent").order_by("-at", "-id")
    )
    if before := whole_number(request.GET, "before"):
        feedback = feedback.filter(id__lt=before)
    rows = list(feedback[: PAGE_SIZE + 1])
    context = {
        "feedback": rows[:PAGE_SIZE],
        "older": rows[-2].pk if rows[PAGE_SIZE:] else None,
        "defaults": DEFAULTS,
        "in_force": {rule.name for rule in policy.in_force().matrix.rules},
    }
    return render(request, "admin/feedback.html", context)
