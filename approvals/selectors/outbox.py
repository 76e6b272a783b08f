"""What the outbox has to do."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from approvals.models import Delivery, DeliveryStatus, Receiver


def waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.WAITING)


def ready(now: datetime) -> QuerySet[Receiver]:
    """The receivers that can be sent something now."""
    due = waiting().filter(receiver=OuterRef("pk"), due_at__lte=now)
    return Receiver.objects.filter(Exists(due), is_active=True, ready_at__lte=now)
