"""The queries behind `/metrics`. The cost of each grows with the outstanding work, and not with the history."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q

from admission.card.facts import BlockKind
from admission.card.lifecycle import OPEN, Verdict
from approvals.cards import queries
from approvals.models import (
    ActionBlock,
    Card,
    ChannelKind,
    DecisionTotal,
    Delivery,
    DeliveryStatus,
    OutboxEntry,
    Pause,
    Receiver,
)


@dataclass(frozen=True)
class Backlog:
    count: int = 0
    oldest: datetime | None = None

    def __add__(self, other: "Backlog") -> "Backlog":
        return Backlog(self.count + other.count, min(filter(None, [self.oldest, other.oldest]), default=None))


def open_cards() -> dict[str, Backlog]:
    rows = Card.objects.filter(is_open=True).values_list("status").annotate(n=Count("*"), at=Min("created_at"))
    return {each.value: Backlog() for each in sorted(OPEN)} | {status: Backlog(n, at) for status, n, at in rows}


def oldest_due(now: datetime) -> datetime | None:
    return Card.objects.filter(queries.timer_due(now)).order_by("due_at").values_list("due_at", flat=True).first()


def deliveries(status: DeliveryStatus) -> dict[str, Backlog]:
    """Counts deliveries by channel, without those of receivers that are turned off."""
    kinds = dict(Receiver.objects.filter(is_active=True).values_list("id", "kind"))
    backlogs = dict.fromkeys(ChannelKind.values, Backlog())
    # Not joined, or the planner might read each receiver's whole log.
    rows = Delivery.objects.filter(status=status).values_list("receiver").annotate(n=Count("*"), at=Min("queued_at"))
    for receiver_id, count, oldest in rows:
        if receiver_id in kinds:
            backlogs[kinds[receiver_id]] += Backlog(count, oldest)
    return backlogs


def unchained_events() -> Backlog:
    return Backlog(
        OutboxEntry.objects.count(),
        OutboxEntry.objects.order_by("event_id").values_list("event__at", flat=True).first(),
    )


def unknown_effects(now: datetime) -> int:
    """Counts cards with an unknown effect. It includes runs whose report is overdue, in case the sweep is late."""
    unknown = ActionBlock.objects.filter(Q(kind=BlockKind.EFFECT_UNKNOWN) | Q(lapses_at__lte=now))
    return unknown.values("card").distinct().count()


def stop_switches() -> int:
    return Pause.objects.count()


def decisions() -> dict[str, int]:
    totals = dict(DecisionTotal.objects.values_list("verdict", "count"))
    return {each.value: totals.get(each.value, 0) for each in Verdict}
