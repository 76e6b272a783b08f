"""Sends the waiting deliveries, each at least once. One is marked as sent only after its receiver has answered."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import F, QuerySet
from django.utils import timezone

from approvals.core import events, transactions
from approvals.db.prepared import prepared
from approvals.models import Delivery, DeliveryStatus, Receiver, sealed
from approvals.notify import outbox, receivers
from approvals.notify.channels.base import TIMEOUT, Gone, Message, NotSent, Unsubscribed
from approvals.notify.channels.registry import CHANNELS

logger = logging.getLogger(__name__)

LEASE = 3 * TIMEOUT
"""A worker that dies loses its receiver to another after this long."""
TRIED_FOR = timedelta(days=3)
LOGGED_FOR = timedelta(days=30)
_FIRST_RETRY = timedelta(seconds=2)
_LONGEST_RETRY = timedelta(hours=1)
_LONGEST_PAUSE = timedelta(minutes=5)
_TIDIED_AT_ONCE = 500


def lease(receiver: Receiver) -> bool:
    """Reserves a ready receiver for `send_next`. Returns False if another worker was quicker."""
    now, rests = timezone.now(), CHANNELS[receiver.kind].rests
    with transactions.writing():
        if not _unchanged(receiver).update(ready_at=now + LEASE, is_resting=False):
            return False
    if not rests or now - receiver.ready_at > rests[0]:
        receiver.streak = 0
    receiver.ready_at = now + LEASE
    return True


def send_next(receiver: Receiver) -> None:
    """Sends one message to a leased receiver, outside any transaction, and stores how that went."""
    offered, message = _next_for(receiver), None
    try:
        message = CHANNELS[receiver.kind].compose(receiver, offered) if offered else None
        # A slow receiver must not keep a connection from the pool.
        close_old_connections()
        answer = message.send() if message else ""
    except (OperationalError, InterfaceError):
        raise
    except Unsubscribed:
        receivers.drop(None, Receiver.objects.filter(id=receiver.id))
    except NotSent as refusal:
        _store_failure(receiver, offered, refusal, message)
    except sealed.Unreadable as error:
        _store_failure(receiver, offered, NotSent(str(error)), message)
    except Exception as error:
        # Only its kind: a library's own text may quote the address, which can hold a token.
        _store_failure(receiver, offered, NotSent(type(error).__name__), message)
    else:
        _store_success(receiver, offered, message, answer)


def make_due(deliveries: QuerySet[Delivery]) -> int:
    """Makes the unsent ones among these due now, even for a failing receiver. Returns how many those were."""
    now, unsent = timezone.now(), deliveries.exclude(status=DeliveryStatus.SENT)
    with transactions.writing():
        Receiver.objects.filter(id__in=unsent.values("receiver"), failures__gt=0).update(ready_at=now)
        hurried = unsent.filter(status=DeliveryStatus.WAITING).update(due_at=now)
        ended = unsent.exclude(status=DeliveryStatus.WAITING)
        return hurried + ended.update(status=DeliveryStatus.WAITING, queued_at=now, due_at=now)


def tidy() -> None:
    """Gives up on deliveries that have been tried for long enough, and deletes old ones from the log."""
    now = timezone.now()
    while overdue := list(outbox.waiting().filter(queued_at__lt=now - TRIED_FOR).only("id")[:_TIDIED_AT_ONCE]):
        with transactions.writing():
            _among(overdue).update(status=DeliveryStatus.FAILED)
    while old := list(Delivery.objects.filter(queued_at__lt=now - LOGGED_FOR).only("id")[:_TIDIED_AT_ONCE]):
        with transactions.writing():
            Delivery.objects.filter(id__in=[each.id for each in old]).delete()


def _next_for(receiver: Receiver) -> list[Delivery]:
    if not (channel := CHANNELS[receiver.kind]).sends_digests:
        return _first_due(receiver.id, timezone.now())
    waiting = outbox.waiting().filter(receiver=receiver).select_related("event").order_by("due_at")
    # A digest also takes what failed earlier, which would otherwise come up to an hour after newer notices. It cannot
    # join what some targets have with what they lack.
    reached = waiting.values_list("reached", flat=True).first() or ""
    return list(waiting.filter(reached=reached)[: channel.most_at_once])


@prepared
def _first_due(receiver_id: int, now: datetime) -> QuerySet[Delivery]:
    return outbox.waiting().filter(receiver_id=receiver_id, due_at__lte=now).order_by("due_at")[:1]


def _store_success(receiver: Receiver, offered: Sequence[Delivery], message: Message | None, answer: str) -> None:
    now, sent = timezone.now(), message.carries if message else []
    with transactions.writing():
        if message and sent:
            message.store()
            _among(sent).update(status=DeliveryStatus.SENT, attempts=F("attempts") + 1, tried_at=now, detail=answer)
            ready_at = now + max(_rest(receiver), message.rest)
            # A rest that the message itself asks for keeps to a service's rate limit, so nothing cuts it short.
            is_resting = bool(_rest(receiver)) and not message.rest
            streak = receiver.streak + 1
            _unchanged(receiver).update(ready_at=ready_at, is_resting=is_resting, failures=0, streak=streak)
        else:
            _unchanged(receiver).update(ready_at=now, streak=receiver.streak)
        if len(sent) < len(offered):
            _among(offered).update(status=DeliveryStatus.DROPPED)


def _store_failure(receiver: Receiver, offered: list[Delivery], refusal: NotSent, message: Message | None) -> None:
    """Plans the retry. A message backs off further than its receiver, so one that always fails delays no others."""
    logger.warning("Receiver %s was not reached: %s", receiver.id, refusal)
    now, asked = timezone.now(), min(refusal.retry_after or timedelta(), _LONGEST_RETRY)
    with transactions.writing():
        longest = _LONGEST_PAUSE if CHANNELS[receiver.kind].sends_digests else _LONGEST_RETRY
        due_at = _retry_at(now, min((each.attempts for each in offered), default=0), longest)
        _among(offered).update(due_at=due_at, attempts=F("attempts") + 1, tried_at=now, detail=str(refusal))
        if message and message.reached():
            _store_partly_sent(receiver, offered, message)
            return
        ready_at = max(now + asked, _retry_at(now, receiver.failures, _LONGEST_PAUSE))
        if isinstance(refusal, Gone) and _unchanged(receiver).update(is_active=False):
            events.record("webhook_gone", now, name=receiver.name)
        _unchanged(receiver).update(ready_at=ready_at, failures=F("failures") + 1)


def _store_partly_sent(receiver: Receiver, offered: Sequence[Delivery], message: Message) -> None:
    """Stores which targets have the message. The receiver does not back off, so they get later notices on time."""
    reached = message.reached()
    _among(message.carries).update(reached=reached)
    _among(list(set(offered) - set(message.carries))).update(status=DeliveryStatus.DROPPED)
    reached_more = reached != offered[0].reached
    ready_at = timezone.now() + (_rest(receiver) if reached_more else timedelta())
    streak = receiver.streak + reached_more
    _unchanged(receiver).update(ready_at=ready_at, is_resting=reached_more, failures=F("failures") + 1, streak=streak)


def _rest(receiver: Receiver) -> timedelta:
    rests = CHANNELS[receiver.kind].rests
    return rests[min(receiver.streak, len(rests) - 1)] if rests else timedelta()


def _retry_at(now: datetime, earlier_failures: int, longest: timedelta) -> datetime:
    return now + min(_FIRST_RETRY * 3 ** min(earlier_failures, 10), longest)


def _among(deliveries: Sequence[Delivery]) -> QuerySet[Delivery]:
    return outbox.waiting().filter(id__in=[each.id for each in deliveries])


def _unchanged(receiver: Receiver) -> QuerySet[Receiver]:
    """Selects the receiver's row, unless another worker has leased it since it was read."""
    return Receiver.objects.filter(id=receiver.id, ready_at=receiver.ready_at)
