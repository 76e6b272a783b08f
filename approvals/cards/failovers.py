"""Notices that PostgreSQL is a promoted replica, which may lack the last commits of the server that it replaced.

Every promotion begins a new timeline. A connection that can write stays on one timeline, so each is asked only once.
"""

import logging
from contextlib import nullcontext
from datetime import datetime
from uuid import UUID
from weakref import WeakSet

from django.db import DatabaseError, connection, transaction
from django.db.models import Q
from django.utils import timezone

from admission import engine
from admission.base.times import format_moment
from admission.card.lifecycle import GRANTED
from admission.routing import deadlines
from admission.routing.standing_approvals import Ending
from approvals.cards import transitions
from approvals.core import changes, standing_approvals, trials
from approvals.db import outages
from approvals.models import Card, Event, Installation

logger = logging.getLogger(__name__)

# A WAL file's name begins with the timeline. The control file would give the old one until the next checkpoint.
_TIMELINE = "SELECT left(pg_walfile_name(pg_current_wal_insert_lsn()), 8)"
# Not supported, not permitted, not in the right state: some hosted services keep their log to themselves.
_REFUSALS = ("0A000", "42501", "55000")

_checked: WeakSet[object] = WeakSet()


def check() -> None:
    if connection.vendor != "postgresql" or connection.connection in _checked:
        return
    # A standby has no timeline of its own yet, and keeps its connections when it is promoted.
    outages.require_writable()
    if (present := timeline()) and present != _known_timeline():
        with changes.changing():
            if (known := _known_timeline()) and known != present:
                _send_back_to_people(known, present)
            Installation.objects.update(timeline=present)
    _checked.add(connection.connection)


def timeline() -> int | None:
    """Returns PostgreSQL's timeline, or None on SQLite and where the server does not reveal it."""
    if connection.vendor != "postgresql":
        return None
    try:
        # The savepoint keeps a refusal from breaking a transaction around it.
        with transaction.atomic() if connection.in_atomic_block else nullcontext(), connection.cursor() as cursor:
            cursor.execute(_TIMELINE)
            return int(cursor.fetchone()[0], 16)
    except DatabaseError as error:
        if getattr(error.__cause__, "sqlstate", None) not in _REFUSALS:
            raise
        logger.warning("PostgreSQL does not tell its timeline, so a failover cannot be noticed: %s", error)
        return None


def last_event_time() -> datetime:
    """Returns the time of the last event, which is how far a replica or an undated backup reaches."""
    return Event.objects.order_by("id").values_list("at", flat=True).last() or timezone.now()


def affected_cards(since: datetime, now: datetime) -> dict[UUID, str]:
    """Returns the status of each card on which it matters that what happened after `since` is lost."""
    replayable = Q(admitted_at__gte=deadlines.replayable_since(since, now), result="")
    return dict(Card.objects.filter(Q(needs_attention=True) | replayable).values_list("id", "status"))


def _known_timeline() -> int | None:
    return Installation.objects.values_list("timeline", flat=True).first()


def _send_back_to_people(known: int, present: int) -> None:
    now, since = timezone.now(), last_event_time()
    ended = [standing_approvals.end(each, Ending.FAILED_OVER, now) for each in standing_approvals.in_force(now)]
    trials.end_all_in_replaced_database()
    approvals = 0
    for card_id, status in affected_cards(since, now).items():
        card = transitions.apply(card_id, engine.FailOver(since)).card
        approvals += status in GRANTED and card.status not in GRANTED
    counts = {"approvals": approvals, "standing": len(ended)}
    changes.record("database_failed_over", None, since=format_moment(since), was=known, timeline=present, **counts)
    logger.error(
        "PostgreSQL has failed over, from timeline %s to %s. Unspent approvals went back to people. Whatever was "
        "changed after %s may be lost: check the stop switches, tokens and people.",
        *(known, present, format_moment(since)),
    )
