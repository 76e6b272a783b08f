"""Links new events into the audit chain and turns them into deliveries, outside the transactions that made them."""

import logging
from collections.abc import Sequence

from django.db import IntegrityError, InterfaceError, OperationalError, transaction
from django.db.models import F

from admission.card.lifecycle import Verdict
from approvals.audit import linking
from approvals.core import transactions
from approvals.db import locks
from approvals.models import DecisionTotal, Delivery, DeliveryStatus, Event, OutboxEntry, Receiver
from approvals.notify.channels.base import Channel
from approvals.notify.channels.registry import CHANNELS

logger = logging.getLogger(__name__)

_BATCH = 100


def dispatch() -> bool:
    """Takes one batch, and returns whether more may wait. Running it twice at once doubles nothing."""
    batch = list(OutboxEntry.objects.order_by("event_id")[:_BATCH])
    event_ids = [each.event_id for each in batch]
    if not event_ids:
        return False
    deliveries = _deliveries(event_ids)
    try:
        with transactions.writing():
            # Before any row is locked, so that two who spread cannot each hold what the other wants.
            locks.acquire(locks.Scope.CHAIN)
            taken, _kinds = OutboxEntry.objects.filter(event_id__in=event_ids).delete()
            if taken < len(event_ids):
                transaction.set_rollback(True)
                return False
            linking.link(batch)
            _count_decisions(event_ids)
            Delivery.objects.bulk_create(deliveries)
    except IntegrityError:
        addressed = {each.receiver_id for each in deliveries}
        if Receiver.objects.filter(id__in=addressed).count() == len(addressed):
            raise
        # A receiver was removed meanwhile. The next round does not address it.
        return False
    return len(event_ids) == _BATCH


def spread_all_so_far() -> None:
    last = OutboxEntry.objects.order_by("event_id").values_list("pk", flat=True).last()
    while last and OutboxEntry.objects.filter(event_id__lte=last).exists():
        dispatch()


def _count_decisions(event_ids: list[int]) -> None:
    """Under the chain's lock, and in the transaction that takes the news, so each counts once."""
    decided = Event.objects.filter(id__in=event_ids, type="decided").values_list("data", flat=True)
    # An event that was tampered with is for `audit verify` to find, and must not stop the news.
    verdicts = [data.get("decision") for data in decided if isinstance(data, dict)]
    for verdict in Verdict:
        more = verdicts.count(verdict)
        if more and not DecisionTotal.objects.filter(verdict=verdict.value).update(count=F("count") + more):
            DecisionTotal.objects.create(verdict=verdict.value, count=more)


def _deliveries(event_ids: list[int]) -> list[Delivery]:
    receivers = list(Receiver.objects.filter(is_active=True).select_related("person", "group", "agent"))
    if not receivers:
        return []
    events = list(Event.objects.filter(id__in=event_ids).order_by("id"))
    deliveries = []
    for kind, channel in CHANNELS.items():
        if of_kind := [each for each in receivers if each.kind == kind]:
            deliveries += _address(channel, events, of_kind)
    return deliveries


def _address(channel: Channel, events: Sequence[Event], receivers: Sequence[Receiver]) -> list[Delivery]:
    """One faulty event holds up no other, and admins see that it was not told."""
    try:
        return channel.address(events, receivers)
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        if len(events) > 1:
            return [delivery for each in events for delivery in _address(channel, [each], receivers)]
        logger.exception("Event %s cannot be addressed", events[0].id)
        failed = {"status": DeliveryStatus.FAILED, "detail": type(error).__name__}
        return [Delivery(receiver=each, event=events[0], topic=events[0].type, **failed) for each in receivers]
