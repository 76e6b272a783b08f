"""What the outbox has to do."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet

from approvals.models import ChannelKind, Delivery, DeliveryStatus, OutboxEntry, Receiver

_FAILURES_WORTH_TELLING = 3
_STALLED_AFTER = timedelta(minutes=2)


def webhooks() -> QuerySet[Receiver]:
    return Receiver.objects.filter(kind=ChannelKind.WEBHOOK)


def waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.WAITING)


def ready(now: datetime) -> QuerySet[Receiver]:
    """The receivers that can be sent something now."""
    due = waiting().filter(receiver=OuterRef("pk"), due_at__lte=now)
    return Receiver.objects.filter(Exists(due), is_active=True, ready_at__lte=now)


def given_up() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.FAILED, receiver__is_active=True)


def failing() -> QuerySet[Receiver]:
    unsent = waiting().filter(receiver=OuterRef("pk"))
    return Receiver.objects.filter(Exists(unsent), is_active=True, failures__gte=_FAILURES_WORTH_TELLING)


def gone() -> QuerySet[Receiver]:
    """Webhooks that their own receivers turned off. An admin who turns one off clears its failures."""
    return webhooks().filter(is_active=False, failures__gt=0)


def troubles(now: datetime) -> list[str]:
    """What admins should hear of. Each is a look at an index, however long the log is."""
    if not Receiver.objects.exists():
        return []
    long_ago = now - _STALLED_AFTER
    oldest_news = OutboxEntry.objects.order_by("event_id").values_list("event__at", flat=True).first() or now
    found = {
        "stalled": oldest_news < long_ago or ready(long_ago).filter(failures=0).exists(),
        "failing": failing().exists(),
        "given_up": given_up().exists(),
        "gone": gone().exists(),
    }
    return [name for name, is_so in found.items() if is_so]
