"""Finds the open cards that a new takeover or unknown effect blocks, so that lists do not show them as waiting.
It also finds those whose facts another card's run may have changed, so that nobody is asked on the old ones.

Safety does not depend on this: every decision and preflight looks for blocks itself, and a preflight reads the facts.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from admission.card.facts import BlockKind
from admission.card.lifecycle import Status
from admission.routing import conflicts
from admission.state.card_state import CardState
from approvals.core import transactions
from approvals.models import ActionBlock, Card

_CARDS_AT_ONCE = 100


def make_blocked_cards_due(most: int = _CARDS_AT_ONCE) -> None:
    """Makes them due, so that the sweep routes them again. It handles the new blocks of at most `most` cards."""
    blocking = dict(Card.objects.filter(has_new_claim=True).values_list("id", "seq")[:most])
    if not blocking:
        return
    now = timezone.now()
    # One card in each transaction, since the lock order allows no more.
    for card_id in {*_blocked_by(list(blocking), now), *_watching_the_same(list(blocking))}:
        with transactions.writing():
            Card.objects.filter(id=card_id, is_open=True, due_at__gt=now).update(due_at=now)
    for card_id, seq in blocking.items():
        with transactions.writing():
            Card.objects.filter(id=card_id, seq=seq).update(has_new_claim=False)


def _blocked_by(blocking: list[UUID], now: datetime) -> list[UUID]:
    blocks = [
        each.stored.block for each in ActionBlock.objects.filter(card__in=blocking).exclude(kind=BlockKind.IN_FLIGHT)
    ]
    near = Q(action__in={each.conflict_key.action for each in blocks})
    near |= Q(environment__in={each.conflict_key.environment for each in blocks if each.conflict_key.targets})
    if any(each.conflict_key.addresses for each in blocks):
        near |= ~Q(read_from="")
    waiting = Card.objects.filter(near, is_open=True).exclude(status=Status.BLOCKED)
    rows = waiting.values_list("id", "environment", "action", "state_text")
    blocked = []
    for card_id, environment, action, state_text in rows.iterator(chunk_size=20):
        try:
            state = CardState.model_validate_json(state_text)
        except ValueError:
            # A damaged card must not stop the sweep, which logs it when it comes due.
            continue
        if conflicts.may_be_blocked(state, action, environment, blocks, now):
            blocked.append(card_id)
    return blocked


def _watching_the_same(card_ids: list[UUID]) -> Iterator[UUID]:
    """Yields the cards whose facts are being kept fresh at a lookup address of one of these."""
    watched = Card.objects.filter(read_due_at__isnull=False, is_open=True).values_list("id", flat=True)
    for state_text in Card.objects.filter(id__in=card_ids).exclude(read_from="").values_list("state_text", flat=True):
        with suppress(ValueError):  # A damaged card must not stop the sweep.
            for address in CardState.model_validate_json(state_text).addresses:
                yield from watched.filter(state_text__contains=address)
