"""The sweep: it brings every card on which something has come due up to date. Running it twice changes nothing."""

import logging
import math
import time
from datetime import timedelta
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.db.models import Q, QuerySet
from django.utils import timezone

from admission import engine
from approvals.cards import continuity, newly_blocked, queries, transitions
from approvals.core import pauses, transactions
from approvals.models import Card, Installation

logger = logging.getLogger(__name__)

HEARTBEAT = timedelta(seconds=3)
"""How often a sweep notes that it ran."""
_BATCH = 100
_RELEASED_AT_ONCE = 10
# After a change of policy every open card is due. Each may be large, and may wait for the lock that the sweep holds.
_SECONDS_IN_A_REQUEST = 0.5
# Each is compared with every open card.
_CLAIMS_IN_A_REQUEST = 5
_RETRY_FAULTY = timedelta(minutes=1)

_faulty_until: dict[UUID, float] = {}


def sweep() -> None:
    while True:
        continuity.check()
        pauses.store_waiting()
        _beat()
        newly_blocked.make_blocked_cards_due()
        # A change of policy makes every open card due. Newest first, so that a real timer does not wait behind them.
        handled = _catch_up(Card.objects.filter(queries.timer_due(timezone.now())).order_by("-due_at"), _BATCH)
        if handled + _catch_up(Card.objects.filter(queries.unblocked()), _BATCH) < _BATCH:
            return


def catch_up(among: QuerySet[Card]) -> None:
    """For a list that is about to be read by status. What is too much for one request is left to the sweep."""
    newly_blocked.make_blocked_cards_due(_CLAIMS_IN_A_REQUEST)
    _catch_up(among.filter(queries.timer_due(timezone.now()) | queries.unblocked()), _BATCH, _SECONDS_IN_A_REQUEST)


def route_unblocked() -> None:
    """Call it after a block has ended, so that the cards behind it need not wait for the sweep."""
    try:
        _catch_up(Card.objects.filter(queries.unblocked()), _RELEASED_AT_ONCE, _SECONDS_IN_A_REQUEST)
    except (OperationalError, InterfaceError) as error:
        logger.warning("Blocked cards are left to the sweep: %s", error)


def _catch_up(due: QuerySet[Card], most: int, seconds: float = math.inf) -> int:
    now, started = timezone.now().timestamp(), time.monotonic()
    resting = [card_id for card_id, until in list(_faulty_until.items()) if until > now]
    card_ids = list(due.exclude(id__in=resting).values_list("id", flat=True)[:most])
    for card_id in card_ids:
        try:
            with transactions.checked_by(None):
                transitions.apply(card_id, engine.Tick())
            _faulty_until.pop(card_id, None)
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            # It stays due, so nothing can be decided or admitted on it, and the other cards go on.
            logger.exception("Card %s cannot be brought up to date", card_id)
            _faulty_until[card_id] = now + _RETRY_FAULTY.total_seconds()
        if time.monotonic() - started > seconds:
            break
    return len(card_ids)


def _beat() -> None:
    now = timezone.now()
    overdue = Installation.objects.filter(Q(swept_at=None) | ~Q(swept_at__range=(now - HEARTBEAT, now + HEARTBEAT)))
    if overdue.exists():
        with transactions.writing():
            overdue.update(swept_at=now)
