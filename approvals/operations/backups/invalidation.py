"""Voids, in one transaction, everything in a restored database that may have been used up since its backup."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.contrib.sessions.models import Session
from django.db.models import Q
from django.utils import timezone

from admission import engine
from admission.base.limits import REPLAY_WINDOW
from admission.base.times import format_moment
from admission.routing.standing_approvals import Ending
from admission.state.events import EventType
from approvals.accounts import links, proposals
from approvals.cards import failovers, transitions
from approvals.core import changes, identities, standing_approvals
from approvals.core.standing_approvals import in_force
from approvals.models import Card, Event, Installation, Invitation


@dataclass(frozen=True)
class Voided:
    """How many approvals and standing approvals a restore voided, and how many open cards got a warning."""

    since: datetime
    approvals: int
    standing: int
    waiting: int


def last_record() -> datetime:
    """Returns the time of the last event, for a backup that does not record when it was taken."""
    return Event.objects.order_by("id").values_list("at", flat=True).last() or timezone.now()


def void(since: datetime) -> Voided:
    with changes.changing():
        now = timezone.now()
        ended = [standing_approvals.end(each, Ending.RESTORED, now) for each in in_force(now)]
        events = _void_cards(since, now)
        changes.route_open_cards_again()
        links.cancel(None, identities.open_links())
        Invitation.objects.filter(used_at=None).update(used_at=now)
        proposals.lapse(None, proposals.waiting())
        Session.objects.all().delete()
        # Otherwise a server would take the restored database for a promoted replica, and void everything once more.
        Installation.objects.update(timeline=failovers.timeline())
        counts = {"approvals": events[EventType.EXPIRED], "standing": len(ended), "waiting": events[EventType.RESTORED]}
        changes.record("backup_restored", None, since=format_moment(since), **counts)
    return Voided(since, **counts)


def _void_cards(since: datetime, now: datetime) -> Counter[str]:
    """Applies the restore to every card that it affects, and counts the resulting events by type."""
    # The earlier of the two times counts, since this machine's clock may differ.
    replayable = Q(admitted_at__gte=min(since, now) - REPLAY_WINDOW, result="")
    events: Counter[str] = Counter()
    for card_id in list(Card.objects.filter(Q(needs_attention=True) | replayable).values_list("id", flat=True)):
        events.update(each.type for each in transitions.apply(card_id, engine.Restore(since)).result.case.events)
    return events
