"""Queries about the outbox: the entries and deliveries that wait, and the receivers that they wait for."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from approvals.db.prepared import prepared
from approvals.models import ChannelKind, Delivery, DeliveryStatus, OutboxEntry, Receiver

_FAILURES_BEFORE_WARNING = 3
_STALLED_AFTER = timedelta(minutes=2)


def webhooks() -> QuerySet[Receiver]:
    return Receiver.objects.filter(kind=ChannelKind.WEBHOOK)


def waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.WAITING)


def ready(now: datetime) -> QuerySet[Receiver]:
    """The receivers that can be sent something now."""
    due = waiting().filter(receiver=OuterRef("pk"), due_at__lte=now)
    return Receiver.objects.filter(Exists(due), is_active=True, ready_at__lte=now)


@prepared
def next_receivers(kind: str, now: datetime, *, most: int) -> QuerySet[Receiver]:
    """The ready receivers of one channel: those that work first, and then those that have waited longest."""
    return ready(now).filter(kind=kind).select_related("person", "group").order_by("failures", "ready_at")[:most]


def next_deliveries() -> list[tuple[str, datetime]]:
    """For each receiver with a waiting delivery, its channel and the time from which it can be sent something."""
    return [(kind, max(ready_at, due_at)) for kind, ready_at, due_at in _receivers_with_deliveries()]


@prepared
def _receivers_with_deliveries() -> QuerySet[Receiver, tuple[str, datetime, datetime]]:
    unsent = waiting().filter(receiver=OuterRef("pk"))
    earliest = Subquery(unsent.order_by("due_at").values("due_at")[:1])
    return Receiver.objects.filter(Exists(unsent), is_active=True).values_list("kind", "ready_at", earliest)


@prepared
def oldest_entries(*, most: int) -> QuerySet[OutboxEntry]:
    return OutboxEntry.objects.order_by("event_id")[:most]


def given_up() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.FAILED, receiver__is_active=True)


def failing() -> QuerySet[Receiver]:
    unsent = waiting().filter(receiver=OuterRef("pk"))
    return Receiver.objects.filter(Exists(unsent), is_active=True, failures__gte=_FAILURES_BEFORE_WARNING)


def gone() -> QuerySet[Receiver]:
    """Webhooks that their own receivers turned off. An admin who turns one off clears its failures."""
    return webhooks().filter(is_active=False, failures__gt=0)


def troubles(now: datetime) -> list[str]:
    """Names the problems that admins get a banner for. Each check reads only an index, however long the log is."""
    if not Receiver.objects.exists():
        return []
    long_ago = now - _STALLED_AFTER
    oldest_entry = OutboxEntry.objects.order_by("event_id").values_list("event__at", flat=True).first() or now
    problems = {
        "stalled": oldest_entry < long_ago or ready(long_ago).filter(failures=0).exists(),
        "failing": failing().exists(),
        "given_up": given_up().exists(),
        "gone": gone().exists(),
    }
    return [name for name, applies in problems.items() if applies]
