"""The transaction of a claim or a comment."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.utils import timezone

from admission import teamwork
from approvals.cards import transitions
from approvals.core import changes, transactions
from approvals.live import parking
from approvals.models import User
from approvals.teamwork.colleagues import Colleagues


@contextmanager
def taking_part(card_id: UUID, person: User) -> Iterator[Colleagues]:
    """Locks the card without changing it, so that of two claims one comes first, and no comment misses an erasure."""
    with transactions.writing():
        colleagues = Colleagues(transitions.lock(card_id), timezone.now())
        teamwork.check_takes_part(person.username, colleagues.viewers)
        yield colleagues
        # Open queues show claims and mentions. The card's own topic would wake its agent.
        changes.announce(parking.ANY_CARD)
