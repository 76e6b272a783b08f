"""The banner that tells an admin of nearly spent budgets, until they have opened the page of budgets."""

from datetime import datetime

from django.http import HttpRequest
from django.utils import timezone

from approvals.cards import spending
from approvals.core import policy

_SEEN = "budget_warnings_seen"


def unseen(request: HttpRequest) -> dict[str, datetime]:
    seen = request.session.get(_SEEN)
    after = datetime.fromisoformat(seen) if seen else None
    return spending.warnings(policy.in_force().matrix.budgets, timezone.now(), after)


def mark_seen(request: HttpRequest) -> None:
    if found := unseen(request):
        request.session[_SEEN] = max(found.values()).isoformat()
