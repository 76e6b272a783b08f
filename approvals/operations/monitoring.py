"""The metrics for Prometheus. Each comes from the database, so any process gives the same answer.

The cost of each query grows with the outstanding work, and not with the history.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from django.db.models import Count, Min, Q
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from admission.card.facts import BlockKind
from admission.card.lifecycle import OPEN, Verdict
from approvals import models
from approvals.cards import clock_steps, queries
from approvals.models import Card, ChannelKind, Delivery, DeliveryStatus, OutboxEntry, Receiver
from approvals.notify import outbox

Backlog = tuple[dict[str, int], dict[str, float]]
"""For each label, how many wait and the age of the oldest."""


class Collector:
    """Reads the metrics for prometheus_client. Labels come from our own enumerations, never from a card."""

    def collect(self) -> Iterator[Metric]:
        now, swept_at = timezone.now(), clock_steps.swept_at()
        cards = Card.objects.filter(is_open=True).values_list("status").annotate(n=Count("*"), at=Min("created_at"))
        counts, ages = _backlog(sorted(each.value for each in OPEN), cards)
        yield _family("status", "open_cards", "Open cards.", counts)
        yield _family("status", "oldest_wait_seconds", "Since the oldest open card was submitted.", ages)

        due_at = Card.objects.filter(queries.timer_due(now)).order_by("due_at").values_list("due_at", flat=True).first()
        yield _gauge("sweep_lag_seconds", "How overdue the most overdue timer is.", _age(due_at))
        yield _gauge("sweep_age_seconds", "Since a sweep noted that it ran.", _age(swept_at) if swept_at else math.inf)

        (counts, ages), (given_up, _ages) = _deliveries(DeliveryStatus.WAITING), _deliveries(DeliveryStatus.FAILED)
        yield _family("channel", "outbox_depth", "Deliveries that wait to be sent.", counts)
        yield _family("channel", "outbox_oldest_seconds", "Since the oldest waiting delivery was queued.", ages)
        yield _family("channel", "outbox_given_up", "Deliveries in the log that were given up.", given_up)
        yield _gauge("unchained_events", "Events that are not yet in the audit chain.", OutboxEntry.objects.count())
        yield _gauge("unchained_oldest_seconds", "The age of the first such event.", _age(outbox.oldest_event_at()))

        # This includes runs whose report is overdue, in case the sweep is late.
        unknown = models.ActionBlock.objects.filter(Q(kind=BlockKind.EFFECT_UNKNOWN) | Q(lapses_at__lte=now))
        yield _gauge("unknown_effects", "Cards whose effect nobody knows.", unknown.values("card").distinct().count())
        yield _gauge("stop_switches", "Stop switches that are on.", models.Pause.objects.count())
        totals = dict(models.DecisionTotal.objects.values_list("verdict", "count"))
        decisions = {each.value: totals.get(each.value, 0) for each in Verdict}
        yield _family("kind", "decisions_total", "Decisions that people have made.", decisions)


def _deliveries(status: DeliveryStatus) -> Backlog:
    """Counts deliveries by channel, without those of receivers that are turned off."""
    kinds = dict(Receiver.objects.filter(is_active=True).values_list("id", "kind"))
    # Not joined, or the planner might read each receiver's whole log.
    rows = Delivery.objects.filter(status=status).values_list("receiver").annotate(n=Count("*"), at=Min("queued_at"))
    return _backlog(ChannelKind.values, [(kinds[receiver], n, at) for receiver, n, at in rows if receiver in kinds])


def _backlog(labels: list[str], rows: Iterable[tuple[str, int, datetime]]) -> Backlog:
    counts, ages = dict.fromkeys(labels, 0), dict.fromkeys(labels, 0.0)
    for label, count, oldest in rows:
        counts[label] = counts.get(label, 0) + count
        ages[label] = max(ages.get(label, 0), _age(oldest))
    return counts, ages


def _age(moment: datetime | None) -> float:
    return max(0, round((timezone.now() - moment).total_seconds(), 3)) if moment else 0


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"secondkey_{name}", meaning, value)


def _family(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"secondkey_{name}", meaning, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family
