"""Finds the cards of a run that an agent must wait for, so that one request can wait for them all."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from admission.card.lifecycle import Status
from admission.state import guidance
from approvals.cards import queries, sweep


@dataclass(frozen=True)
class WaitingCards:
    seqs: dict[str, int]
    seen: dict[str, object]
    """The `changed_at` of every open card of the run, since any of them may come to wait."""
    due: list[datetime | None]

    @property
    def version(self) -> str:
        return sha256(repr(sorted(self.seqs.items())).encode()).hexdigest()[:32]


def in_run(agent_id: int, run: str) -> WaitingCards:
    cards = queries.open_of_agent(agent_id).filter(run=run).select_related(None)
    sweep.catch_up(cards)
    rows = list(cards.values("id", "seq", "status", "changed_at", "due_at"))
    waiting = {row["id"] for row in rows if row["status"] == Status.REQUIRES_APPROVAL}
    # Only for a blocked card does the status leave the next step open, and parsing every state would be slow.
    if any(row["status"] == Status.BLOCKED for row in rows):
        blocked = cards.filter(status=Status.BLOCKED).only("state_text").iterator(chunk_size=50)
        waiting |= {card.id for card in blocked if guidance.next_step(card.state) is guidance.Next.WAIT}
    return WaitingCards(
        {str(row["id"]): row["seq"] for row in rows if row["id"] in waiting},
        {str(row["id"]): row["changed_at"] for row in rows},
        [row["due_at"] for row in rows],
    )
