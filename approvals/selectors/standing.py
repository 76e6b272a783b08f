"""Standing approvals."""

from datetime import datetime

from django.db.models import QuerySet

from approvals.models import StandingApproval


def in_force(now: datetime) -> QuerySet[StandingApproval]:
    return StandingApproval.objects.filter(ended_at=None, until__gt=now).order_by("until", "id")
