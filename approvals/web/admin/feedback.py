"""The admin page that lists reviewers' feedback beside the rules that routed each card."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from admission.accounts.roles import Right
from admission.card.lifecycle import Verdict
from admission.policy.matrix import DEFAULTS
from approvals.core import policy
from approvals.models import Decision
from approvals.web.access import read_only_page
from approvals.web.forms import whole_number

PAGE_SIZE = 50


@read_only_page(Right.READ_ALL)
def page(request: HttpRequest) -> HttpResponse:
    feedback = Decision.objects.filter(verdict=Verdict.FEEDBACK).select_related("by", "card__agent")
    if before := whole_number(request.GET, "before"):
        feedback = feedback.filter(id__lt=before)
    rows = list(feedback.order_by("-at", "-id")[: PAGE_SIZE + 1])
    context = {
        "feedback": rows[:PAGE_SIZE],
        "older": rows[-2].pk if rows[PAGE_SIZE:] else None,
        "defaults": DEFAULTS,
        "in_force": {rule.name for rule in policy.in_force().matrix.rules},
    }
    return render(request, "admin/feedback.html", context)
