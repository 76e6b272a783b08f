"""Has a card's sources read when the engine asks for it, and hands the engine their answers."""

import logging
import threading
from concurrent.futures import Future, wait
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db import InterfaceError, OperationalError, connections
from django.db.models import QuerySet
from django.utils import timezone

from admission import engine
from admission.state.readings import Reading, ReadingPlan
from approvals.cards import sources, sweep, transitions
from approvals.cards.transitions import Transition, transition
from approvals.core import transactions
from approvals.db.prepared import prepared
from approvals.live import turns
from approvals.models import Card

logger = logging.getLogger(__name__)

SECONDS_IN_A_REQUEST = 1.0
"""A submission or a report waits this long for the sources. After that it is answered, and the reading goes on."""
_AT_ONCE = 100
# Each needs a database connection, of which the pool has few to spare.
_storing = threading.Semaphore(2)


def read(plan: ReadingPlan) -> Reading:
    """Waits for the answers, which the calls' own deadline bounds."""
    reading = sources.start(plan)
    with turns.stepping_aside():
        return reading.result()


def read_if_quick(card_id: UUID, plan: ReadingPlan) -> Reading | None:
    """Returns the answers if they come soon. Otherwise they are stored when they do."""
    reading = sources.start(plan)
    with turns.stepping_aside():
        wait([reading], SECONDS_IN_A_REQUEST)
    if reading.done():
        return reading.result()
    reading.add_done_callback(partial(_store_later, card_id))
    return None


def follow_up(step: Transition) -> Card:
    """Reads what a transition has leased, if anything, and returns the card as it then is."""
    if step.leased and (reading := read_if_quick(step.card.id, step.leased)):
        # The caller's own change is committed, so they get their answer even if their access has ended since.
        with transactions.checked_by(None):
            return store(step.card.id, reading).card
    return step.card


def store(card_id: UUID, reading: Reading) -> Transition:
    step = transitions.apply(card_id, engine.Read(reading))
    sweep.route_if_unblocked(step.result)
    return step


def start_due() -> None:
    """Begins the readings that are due, and returns without waiting for them."""
    for _ in range(_AT_ONCE):
        due = Card.objects.filter(read_due_at__lte=timezone.now()).exclude(read_from__in=sources.busy_connections())
        if (card_id := due.order_by("read_due_at").values_list("id", flat=True).first()) is None:
            return
        with transition(reads=True) as step:
            card = transitions.lock(card_id)
            # Another worker may have taken it meanwhile.
            if card.read_due_at and card.read_due_at <= timezone.now():
                # A change of a connection brings only the column forward.
                step.apply(card, engine.Tick(retries_lookups=True))
        if step.leased:
            sources.start(step.leased).add_done_callback(partial(_store_later, card_id))


@prepared
def next_due() -> QuerySet[Card, datetime]:
    due = Card.objects.filter(read_due_at__isnull=False).order_by("read_due_at")
    return due.values_list("read_due_at", flat=True)[:1]  # type: ignore[return-value]


def _store_later(card_id: UUID, reading: Future[Reading]) -> None:
    threading.Thread(target=_store_in_thread, args=[card_id, reading.result()], name="reading", daemon=True).start()


def _store_in_thread(card_id: UUID, reading: Reading) -> None:
    """If this fails, the card's lease runs out and the sources are read again."""
    with _storing:
        try:
            store(card_id, reading)
        except (OperationalError, InterfaceError) as error:
            logger.warning("A reading for card %s waits for the database: %s", card_id, error)
        except Exception as error:
            # Only its type: the message may quote the facts.
            logger.error("A reading for card %s cannot be stored: %s", card_id, type(error).__name__)
        finally:
            connections.close_all()
