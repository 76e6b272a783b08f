"""`/metrics`, for Prometheus. Every figure comes from the database, so any process gives the same answer."""

import hmac
import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from hashlib import sha256
from typing import TYPE_CHECKING

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils import timezone

from approvals.cards import clock_steps
from approvals.models import DeliveryStatus
from approvals.operations import monitoring

if TYPE_CHECKING:
    from prometheus_client import Metric


def answer(request: HttpRequest) -> HttpResponse:
    if not _has_the_token(request):
        text = "Send the header 'Authorization: Bearer TOKEN', with the value of SECONDKEY_METRICS_TOKEN.\n"
        return HttpResponse(text, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    if request.method not in ("GET", "HEAD"):
        return HttpResponseNotAllowed(["GET", "HEAD"])
    # Imported late: an installation that nobody scrapes need not load it.
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    return HttpResponse(generate_latest(_Collector()), CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})


def _has_the_token(request: HttpRequest) -> bool:
    scheme, _space, given = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    # Hashed, so that the time taken does not reveal the length either. WSGI decodes a header as Latin-1.
    theirs, ours = sha256(given.strip().encode("latin-1", "replace")), sha256(settings.METRICS_TOKEN.encode())
    return hmac.compare_digest(theirs.digest(), ours.digest()) and scheme.lower() == "bearer"


class _Collector:
    """Reads the metrics for prometheus_client. Labels come from our own enumerations, never from a card."""

    def collect(self) -> Iterator["Metric"]:
        now = timezone.now()

        def age(moment: datetime | None) -> float:
            return max(0, round((now - moment).total_seconds(), 3)) if moment else 0

        def ages(backlogs: Mapping[str, monitoring.Backlog]) -> dict[str, float]:
            return {name: age(each.oldest) for name, each in backlogs.items()}

        def counts(backlogs: Mapping[str, monitoring.Backlog]) -> dict[str, float]:
            return {name: each.count for name, each in backlogs.items()}

        cards, swept_at, unchained = monitoring.open_cards(), clock_steps.swept_at(), monitoring.unchained_events()
        waiting, given_up = monitoring.deliveries(DeliveryStatus.WAITING), monitoring.deliveries(DeliveryStatus.FAILED)
        yield _family("status", "open_cards", "Open cards.", counts(cards))
        yield _family("status", "oldest_wait_seconds", "Since the oldest open card was submitted.", ages(cards))
        yield _gauge("sweep_lag_seconds", "How overdue the most overdue timer is.", age(monitoring.oldest_due(now)))
        yield _gauge("sweep_age_seconds", "Since a sweep noted that it ran.", age(swept_at) if swept_at else math.inf)
        yield _family("channel", "outbox_depth", "Deliveries that wait to be sent.", counts(waiting))
        yield _family(
            "channel", "outbox_oldest_seconds", "Since the oldest waiting delivery was queued.", ages(waiting)
        )
        yield _family("channel", "outbox_given_up", "Deliveries in the log that were given up.", counts(given_up))
        yield _gauge("unchained_events", "Events that are not yet in the audit chain.", unchained.count)
        yield _gauge("unchained_oldest_seconds", "The age of the first such event.", age(unchained.oldest))
        yield _gauge("unknown_effects", "Cards whose effect nobody knows.", monitoring.unknown_effects(now))
        yield _gauge("stop_switches", "Stop switches that are on.", monitoring.stop_switches())
        yield _family("kind", "decisions_total", "Decisions that people have made.", monitoring.decisions())


def _gauge(name: str, meaning: str, value: float) -> "Metric":
    from prometheus_client.core import GaugeMetricFamily

    return GaugeMetricFamily(f"secondkey_{name}", meaning, value)


def _family(label: str, name: str, meaning: str, values: Mapping[str, float]) -> "Metric":
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"secondkey_{name}", meaning, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family
