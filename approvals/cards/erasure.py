"""Erases what was written on cards: when an admin asks for it, or once they are older than the retention period."""

import logging
import time
from datetime import datetime, timedelta
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from admission import engine
from admission.admin.retention import check_days
from admission.state.events import EventType
from approvals.cards import transitions
from approvals.cards.transitions import transition
from approvals.core import changes, standing_approvals, write_ahead_log
from approvals.models import Author, Card, Installation

logger = logging.getLogger(__name__)

_BATCH = 100


def erase(card_id: UUID, author: Author, reason: str, *, empty_log: bool = True) -> None:
    with transition() as step:
        changes.check_admin(author)
        step.apply(transitions.lock(card_id), engine.Erase(author.username if author else None, reason))
    if empty_log:
        write_ahead_log.empty()


def set_retention(author: Author, days: int | None) -> None:
    check_days(days)
    if days != (before := retention_days()):
        Installation.objects.update(retention_days=days)
        changes.record("retention_set" if days else "retention_off", author, days=days, before=before)


def erase_old(seconds: float) -> int:
    """Erases old cards until the time is up, oldest first and a transaction for each. Returns how many."""
    erased, end = 0, time.monotonic() + seconds
    skipped: list[UUID] = []
    while (days := retention_days()) is not None:
        due = old_enough(days, timezone.now()).exclude(id__in=skipped).order_by("changed_at")
        if not (card_ids := list(due.values_list("id", flat=True)[:_BATCH])):
            break
        for card_id in card_ids:
            if _erase_if_old(card_id):
                erased += 1
            else:
                skipped.append(card_id)
            if time.monotonic() > end:
                return erased
    return erased


def _erase_if_old(card_id: UUID) -> bool:
    try:
        with transition() as step:
            # Read under the policy's lock, so that nothing is erased once turning it off has returned.
            if (days := retention_days()) is None:
                return False
            card = transitions.lock(card_id)
            step.apply(card, engine.EraseIfOld(card.changed_at, days))
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        # Only its type: the message may quote the content.
        logger.error("Card %s cannot be erased: %s", card_id, type(error).__name__)
        return False
    return any(each.type is EventType.ERASED for each in step.result.case.events)


def retention_days() -> int | None:
    return Installation.objects.values_list("retention_days", flat=True).get()


def old_enough(age_in_days: int, now: datetime) -> QuerySet[Card]:
    """Returns the candidates, on each of which the engine decides. A standing approval in force protects its card."""
    old = Card.objects.filter(holds_content=True, is_open=False, changed_at__lte=now - timedelta(days=age_in_days))
    at_rest = old.filter(needs_attention=False, awaits_acceptance=False, due_at=None)
    return at_rest.exclude(id__in=standing_approvals.in_force(now).values("card"))


def with_same_action(card: Card) -> QuerySet[Card]:
    """Returns this agent's other unerased cards that contain the same arguments."""
    return Card.objects.filter(agent=card.agent_id, action=card.action, is_erased=False).exclude(id=card.id)
