"""Has a card's sources read when the engine asks for it, and hands the engine their answers.

Whoever reads holds the card's lease. If the answers are lost on the way, it runs out and a worker reads them again.
"""

import logging
import threading
from concurrent.futures import Future, wait
from datetime import datetime, timedelta
from functools import partial
from queue import SimpleQueue
from uuid import UUID

from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import QuerySet
from django.utils import timezone

from admission import engine
from admission.state.readings import Reading, ReadingPlan
from approvals.cards import continuity, sources, sweep, transitions
from approvals.cards.transitions import Transition, transition
from approvals.core import transactions
from approvals.db.prepared import padded, prepared
from approvals.live import turns
from approvals.models import Card

logger = logging.getLogger(__name__)

SECONDS_IN_A_REQUEST = 1.0
"""A submission or a report waits this long for the sources. After that it is answered, and the reading goes on."""
# A source that fails at once must not pile up answers faster than they are stored.
_MOST_UNSTORED = 100
_STARTED_IN_A_TASK = 100
_RETRY_FAULTY = timedelta(minutes=1)

_unstored: SimpleQueue[tuple[UUID, Reading]] = SimpleQueue()
_storer_started = threading.Lock()


def read(plan: ReadingPlan) -> Reading:
    """Waits for the answers, which the calls' own deadline bounds."""
    return _waited_for(plan, None).result()


def read_if_quick(card_id: UUID, plan: ReadingPlan) -> Reading | None:
    """Returns the answers if they come soon. Otherwise they are stored when they do."""
    if (reading := _waited_for(plan, SECONDS_IN_A_REQUEST)).done():
        return reading.result()
    reading.add_done_callback(partial(_store_later, card_id))
    return None


def follow_up(step: Transition) -> Card:
    """Reads what a transition has leased, if anything, and returns the card as it then is.

    The caller's own change is committed, so they get their answer even if their access or the database has gone since.
    """
    try:
        if step.leased and (reading := read_if_quick(step.card.id, step.leased)):
            with transactions.checked_by(None):
                return store(step.card.id, reading)
    except (OperationalError, InterfaceError) as error:
        logger.warning("A reading for card %s is left to the worker: %s", step.card.id, error)
    return step.card


def store(card_id: UUID, reading: Reading) -> Card:
    continuity.check()
    step = transitions.apply(card_id, engine.Read(reading))
    sweep.route_if_unblocked(step.result)
    return step.card


def start_due() -> None:
    """Begins the readings that are due, and returns without waiting for them."""
    for _ in range(_STARTED_IN_A_TASK):
        if _unstored.qsize() >= _MOST_UNSTORED or (card_id := first_due()) is None:
            return
        if plan := lease(card_id):
            sources.start(plan).add_done_callback(partial(_store_later, card_id))


def first_due() -> UUID | None:
    return next(iter(_first_due(timezone.now(), padded(sources.busy_connections()))), None)


def lease(card_id: UUID) -> ReadingPlan | None:
    """Returns what is to be read for a card, unless that is no longer due or another process has taken it."""
    try:
        with transition(reads=True) as step:
            card = transitions.lock(card_id)
            if card.read_due_at and card.read_due_at <= timezone.now():
                # A change of a connection brings only the column forward.
                step.apply(card, engine.Tick(retries_lookups=True))
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        # Only its type: the message may quote the facts.
        logger.error("The sources of card %s cannot be read: %s", card_id, type(error).__name__)
        # It would otherwise stay first in line, and no other card would be read.
        with transactions.writing():
            Card.objects.filter(id=card_id).update(read_due_at=timezone.now() + _RETRY_FAULTY)
        return None
    return step.leased


@prepared
def next_due() -> QuerySet[Card, datetime]:
    due = Card.objects.filter(read_due_at__isnull=False).order_by("read_due_at")
    return due.values_list("read_due_at", flat=True)[:1]  # type: ignore[return-value]


@prepared
def _first_due(now: datetime, busy: tuple[str, ...]) -> QuerySet[Card, UUID]:
    due = Card.objects.filter(read_due_at__lte=now).exclude(read_from__in=busy)
    return due.order_by("read_due_at").values_list("id", flat=True)[:1]


def _waited_for(plan: ReadingPlan, seconds: float | None) -> Future[Reading]:
    if not (reading := sources.start(plan)).done():
        with turns.stepping_aside():
            wait([reading], seconds)
    return reading


def _store_later(card_id: UUID, reading: Future[Reading]) -> None:
    _unstored.put((card_id, reading.result()))
    if _storer_started.acquire(blocking=False):
        # There is only one, since it needs a database connection, of which the pool has few to spare.
        threading.Thread(target=_keep_storing, name="readings", daemon=True).start()


def _keep_storing() -> None:
    while True:
        _store_or_log(*_unstored.get())


def _store_or_log(card_id: UUID, reading: Reading) -> None:
    try:
        try:
            store(card_id, reading)
        finally:
            close_old_connections()
    except (OperationalError, InterfaceError) as error:
        logger.warning("A reading for card %s waits for the database: %s", card_id, error)
    except Exception as error:
        # Only its type: the message may quote the facts.
        logger.error("A reading for card %s cannot be stored: %s", card_id, type(error).__name__)
