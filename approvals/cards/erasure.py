"""Erases what was written on a card: at an admin's word, or once it is old. The one change made to a record."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from admission.base import jsontext
from admission.card.document import Card as CardBody
from admission.commands.erase import (
    ERASED,
    check_days,
    erase_for_age,
    erase_now,
    left_of_card,
    left_of_observation,
    left_of_report,
)
from approvals.audit.contents import residue_hash
from approvals.cards import retention
from approvals.cards.transitions import Transition, transition
from approvals.core import changes, standing_approvals, write_ahead_log
from approvals.models import Author, Card, Content, Event, Installation, Outcome

logger = logging.getLogger(__name__)

LeftOf = Callable[[dict[str, Any]], dict[str, Any]]

_BATCH = 100


def erase(card_id: UUID, author: Author, reason: str, *, empty_log: bool = True) -> None:
    with transition(card_id) as step:
        changes.check_admin(author)
        erase_now(step.case, author.username if author else None, reason)
        step.ended_standing += standing_approvals.end_given_on(step.card, step.case.now)
        _replace_contents(step)
    if empty_log:
        write_ahead_log.empty()


def set_retention(author: Author, days: int | None) -> None:
    check_days(days)
    if days != (before := retention.days()):
        Installation.objects.update(retention_days=days)
        changes.record("retention_set" if days else "retention_off", author, days=days, before=before)


def erase_old(seconds: float) -> int:
    """Oldest first, a transaction for each card, until the time is up. Returns how many it erased."""
    erased, end = 0, time.monotonic() + seconds
    passed_over: list[UUID] = []
    while (days := retention.days()) is not None:
        ripe = retention.ripe(days, timezone.now()).exclude(id__in=passed_over).order_by("changed_at")
        if not (card_ids := list(ripe.values_list("id", flat=True)[:_BATCH])):
            break
        for card_id in card_ids:
            if _erase_if_old(card_id):
                erased += 1
            else:
                passed_over.append(card_id)
            if time.monotonic() > end:
                return erased
    return erased


def _erase_if_old(card_id: UUID) -> bool:
    try:
        with transition(card_id) as step:
            # Read under the policy's lock, so that nothing is erased once turning it off has returned.
            days, last_change = retention.days(), step.card.changed_at
            if days is None or not erase_for_age(step.case, step.case.now - last_change, days):
                return False
            # Or every old card would show in the inbox as one that has just ended.
            _replace_contents(step, lambda: Card.objects.filter(id=card_id).update(changed_at=last_change))
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        # Only its type: the message may quote the content.
        logger.error("Card %s cannot be erased: %s", card_id, type(error).__name__)
        return False
    return True


def _replace_contents(step: Transition, also: Callable[[], object] = lambda: None) -> None:
    residues, vouched = {}, {}
    for content_id, left_of in _unerased(step.card):
        # One at a time, since each may be a megabyte.
        content = Content.objects.get(id=content_id)
        residues[content_id] = jsontext.dumps(left_of(content.value))
        # Text that was tampered with goes too, but unvouched for, so that erasing it hides nothing from `audit verify`.
        if content.true_seal == content.seal:
            vouched[content.seal] = residue_hash(residues[content_id])
    step.case.events[-1].data["contents"] = vouched
    seq = step.seq_of(ERASED)

    def replace() -> None:
        event = Event.objects.get(card=step.card, seq=seq)
        for content_id, text in residues.items():
            Content.objects.filter(id=content_id).update(text=text, salt="", erased_by=event)
        also()
        write_ahead_log.note_erasure()

    step.once_stored = replace


def _unerased(card: Card) -> Iterator[tuple[int, LeftOf]]:
    holders: tuple[tuple[Any, LeftOf], ...] = (
        (card.revisions.values("content"), lambda value: left_of_card(CardBody.parse(value))),
        (Outcome.objects.filter(admission_id=card.id).values("content"), left_of_report),
        (card.observations.values("content"), left_of_observation),
    )
    for held, left_of in holders:
        for content_id in Content.objects.filter(id__in=held, erased_by=None).values_list("id", flat=True):
            yield content_id, left_of
