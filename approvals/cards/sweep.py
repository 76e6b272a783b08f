"""The sweep: it brings every card on which something has come due up to date. Running it twice changes nothing."""

import logging
import math
import time
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.db.models import Exists, QuerySet, Subquery
from django.utils import timezone

from admission import engine
from approvals.cards import continuity, newly_blocked, queries, transitions
from approvals.core import pause_files, pauses, transactions, trials
from approvals.db import rows
from approvals.db.prepared import prepared
from approvals.models import Card, Installation

logger = logging.getLogger(__name__)

HEARTBEAT = timedelta(seconds=3)
"""How often a sweep runs with nothing due. It checks the clock, and stores the time for `/readyz` and `/metrics`."""
_BATCH = 100
_RELEASED_AT_ONCE = 10
# After a change of policy every open card is due. Each may be large, and may wait for the lock that the sweep holds.
_SECONDS_IN_A_REQUEST = 0.5
# Each is compared with every open card.
_BLOCKS_IN_A_REQUEST = 5
_RETRY_FAULTY = timedelta(minutes=1)

_faulty_until: dict[UUID, float] = {}


def sweep() -> None:
    while True:
        continuity.check()
        pauses.store_waiting()
        has_work, _next_due_at, swept_at, trial_due_at = _status(now := timezone.now())
        if not swept_at or abs(now - swept_at) > HEARTBEAT / 3:
            with transactions.writing(wakes_worker=False), rows.Batch() as batch:
                batch.update(Installation(id=1, swept_at=now), ["swept_at"])
        if trial_due_at and trial_due_at <= now:
            trials.catch_up()
        elif not has_work:
            return
        newly_blocked.make_blocked_cards_due()
        # A change of policy makes every open card due. Newest first, so that a real timer does not wait behind them.
        handled = _catch_up(Card.objects.filter(queries.timer_due(timezone.now())).order_by("-due_at"), _BATCH)
        if handled + _catch_up(Card.objects.filter(queries.unblocked()), _BATCH) < _BATCH:
            return


def deadlines(now: datetime) -> list[datetime]:
    """Returns when a sweep is needed: `now` if work waits or the heartbeat is late, and the next deadlines."""
    has_work, next_due_at, swept_at, trial_due_at = _status(now)
    is_needed = has_work or not swept_at or abs(now - swept_at) > 2 * HEARTBEAT or pause_files.waiting()
    return [each for each in (now if is_needed else None, next_due_at, trial_due_at) if each]


def catch_up(among: QuerySet[Card]) -> None:
    """Brings due cards up to date before a list is read. What is too much for one request is left to the sweep."""
    newly_blocked.make_blocked_cards_due(_BLOCKS_IN_A_REQUEST)
    _catch_up(among.filter(queries.timer_due(timezone.now()) | queries.unblocked()), _BATCH, _SECONDS_IN_A_REQUEST)


def route_if_unblocked(result: engine.Result) -> None:
    """Routes the cards behind a block that has just ended, so that they need not wait for the sweep."""
    if not (result.before and result.before.blocks and result.before.blocks != result.after.blocks):
        return
    try:
        if _first_unblocked():
            _catch_up(Card.objects.filter(queries.unblocked()), _RELEASED_AT_ONCE, _SECONDS_IN_A_REQUEST)
    except (OperationalError, InterfaceError) as error:
        logger.warning("Blocked cards are left to the sweep: %s", error)


def _catch_up(due: QuerySet[Card], most: int, seconds: float = math.inf) -> int:
    now, started = timezone.now().timestamp(), time.monotonic()
    faulty = [card_id for card_id, until in list(_faulty_until.items()) if until > now]
    card_ids = list(due.exclude(id__in=faulty).values_list("id", flat=True)[:most])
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


@prepared
def _first_unblocked() -> QuerySet[Card, UUID]:
    return Card.objects.filter(queries.unblocked()).values_list("id", flat=True)[:1]


def _status(now: datetime) -> tuple[bool, datetime | None, datetime | None, datetime | None]:
    """Returns whether any card is due, when the next one is, when the last sweep ran, and when a trial is due."""
    [(swept_at, next_due_at, trial_due_at, *work)] = _status_row(now)
    return any(work), next_due_at, swept_at, trial_due_at


@prepared
def _status_row(now: datetime) -> QuerySet[Installation, tuple[Any, ...]]:
    next_due_at = Subquery(Card.objects.filter(due_at__gt=now).order_by("due_at").values("due_at")[:1])
    # Ordered, or PostgreSQL might expect an early match and read the whole table.
    due = Card.objects.filter(queries.timer_due(now)).order_by("due_at").values("due_at")[:1]
    unblocked, blocking = Card.objects.filter(queries.unblocked()), Card.objects.filter(has_new_claim=True)
    work = Subquery(due), Exists(unblocked), Exists(blocking)
    return Installation.objects.values_list("swept_at", next_due_at, Subquery(trials.next_deadline()), *work)
