"""Dispatches outbox entries: links their events into the audit chain, and queues a delivery for each receiver.

It runs after the transactions that stored the events, so that those never queue for the chain's lock.
"""

import logging
from collections.abc import Sequence
from typing import Any

from django.db import IntegrityError, InterfaceError, OperationalError, transaction
from django.db.models import QuerySet

from admission.card.lifecycle import Verdict
from approvals.audit import linking
from approvals.core import transactions
from approvals.db import locks, rows
from approvals.db.prepared import padded, prepared
from approvals.models import DecisionTotal, Delivery, DeliveryStatus, Event, OutboxEntry, Receiver
from approvals.notify import outbox
from approvals.notify.channels.base import Channel
from approvals.notify.channels.registry import CHANNELS

logger = logging.getLogger(__name__)

_BATCH = 128
_ADD_TO_TOTAL = (
    f'ON CONFLICT (verdict) DO UPDATE SET "count" = {DecisionTotal._meta.db_table}."count" + excluded."count"'
)


def dispatch() -> bool:
    """Dispatches one batch, and returns whether more may wait. Running it twice at once doubles nothing."""
    if not (entries := outbox.oldest_entries(most=_BATCH)):
        return False
    event_ids = padded([each.event_id for each in entries])
    deliveries = _deliveries(event_ids)
    try:
        with transactions.writing():
            # Before any row is locked, so that two dispatchers cannot deadlock.
            locks.acquire(locks.Scope.CHAIN)
            if rows.delete(OutboxEntry, event_ids) < len(entries):
                # Another worker has taken some of them.
                transaction.set_rollback(True)
                return True
            linking.link(entries)
            _count_decisions(event_ids)
            rows.insert_many(deliveries)
    except IntegrityError:
        addressed = {each.receiver_id for each in deliveries}
        if Receiver.objects.filter(id__in=addressed).count() == len(addressed):
            raise
        # A receiver was removed meanwhile. The next round does not address it.
        return False
    return len(entries) == _BATCH


def dispatch_all() -> None:
    """Dispatches until no full batch is left. The few entries that came meanwhile can share a later batch."""
    while dispatch():
        pass


def dispatch_backlog() -> None:
    """Returns once every entry that exists now has been dispatched, here or by a worker."""
    last = OutboxEntry.objects.order_by("event_id").values_list("pk", flat=True).last()
    while last and OutboxEntry.objects.filter(event_id__lte=last).exists():
        dispatch()


def _count_decisions(event_ids: tuple[int, ...]) -> None:
    """Adds to the totals for `/metrics`, in the transaction that removes the entries, so each decision counts once."""
    # An event that was tampered with is for `audit verify` to find, and must not stop the outbox.
    verdicts = [data.get("decision") for data in _data_of_decisions(event_ids) if isinstance(data, dict)]
    totals = [DecisionTotal(verdict=each.value, count=verdicts.count(each)) for each in Verdict if each in verdicts]
    with rows.Batch() as batch:
        batch.insert(totals, on_conflict=_ADD_TO_TOTAL)


def _deliveries(event_ids: tuple[int, ...]) -> list[Delivery]:
    if not (receivers := _active_receivers()):
        return []
    events, deliveries = _events(event_ids), []
    for kind, channel in CHANNELS.items():
        if of_kind := [each for each in receivers if each.kind == kind]:
            deliveries += _address(channel, events, of_kind)
    return deliveries


def _address(channel: Channel, events: Sequence[Event], receivers: Sequence[Receiver]) -> list[Delivery]:
    """A faulty event gets failed deliveries, so that admins see it and it delays no other event."""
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


@prepared
def _active_receivers() -> QuerySet[Receiver]:
    return Receiver.objects.filter(is_active=True).select_related("person", "group")


@prepared
def _events(event_ids: tuple[int, ...]) -> QuerySet[Event]:
    return Event.objects.filter(id__in=event_ids).order_by("id")


@prepared
def _data_of_decisions(event_ids: tuple[int, ...]) -> QuerySet[Event, Any]:
    return Event.objects.filter(id__in=event_ids, type="decided").values_list("data", flat=True)
