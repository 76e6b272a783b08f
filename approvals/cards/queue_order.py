"""A card's place in the queue as two numbers, which an index can sort and group faster than the columns they stand for.

`Card.queue_rank` is negative for an urgent card. Its high bits are the second at which the card is lost, and its low
bits the millisecond of its arrival, since the cards of a batch often share their evidence and so their deadline.
"""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

from admission.card.lifecycle import Status
from admission.routing import triage
from admission.state.case import Case
from approvals.models import Card

NO_RUN = 0
_ARRIVAL_BITS = 29
_URGENT = 2**62
_LAST_SECOND = (_URGENT >> _ARRIVAL_BITS) - 1


def columns(card: Card, case: Case, *, is_new: bool) -> dict[str, int]:
    """A card keeps its rank when it stops waiting for people, so that the next one to open is the one after it."""
    state = case.state
    is_waiting = state.status is Status.REQUIRES_APPROVAL
    is_folded = is_waiting and case.card.run and not state.requirements.urgent
    values = {"run_key": _run_key(card.agent_id, case.card.environment, case.card.run) if is_folded else NO_RUN}
    if is_waiting or (is_new and state.is_open):
        values["queue_rank"] = rank(triage.lost_at(case), card.created_at, is_urgent=state.requirements.urgent)
    return values


def rank(lost_at: datetime, arrived_at: datetime, *, is_urgent: bool) -> int:
    second = min(max(int(lost_at.timestamp()), 0), _LAST_SECOND)
    arrival = int(arrived_at.timestamp() * 1000) % (1 << _ARRIVAL_BITS)
    return (second << _ARRIVAL_BITS) + arrival - (_URGENT if is_urgent else 0)


def is_urgent(queue_rank: int) -> bool:
    return queue_rank < 0


def deadline(status: str, queue_rank: int, expires_at: datetime) -> datetime:
    """The moment to which an open card's row counts down."""
    lost_at = datetime.fromtimestamp((queue_rank % _URGENT) >> _ARRIVAL_BITS, UTC)
    is_lost_sooner = status == Status.REQUIRES_APPROVAL and lost_at + timedelta(seconds=1) <= expires_at
    return lost_at if is_lost_sooner else expires_at


def distance(span: timedelta) -> int:
    """How far apart the ranks of two cards are that are lost so long after each other."""
    return int(span.total_seconds()) << _ARRIVAL_BITS


def _run_key(agent_id: int, environment: str | None, run: str | None) -> int:
    digest = sha256(repr((agent_id, environment or "", run)).encode()).digest()
    return int.from_bytes(digest[:8]) // 2 or 1
