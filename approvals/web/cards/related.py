"""The related cards that a card's page shows, so that a reviewer need not leave it to look them up."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from admission.card.kinds import Kind
from admission.card.lifecycle import Status
from admission.state.card_state import CardState
from approvals.cards import related
from approvals.display.wording import labels, timeline
from approvals.models import Card, User

_MOST_OF_RUN = 8
_MOST_DECISIONS = 5
_MOST_BLOCKED = 10


@dataclass(frozen=True)
class Precedent:
    """Another card for the same action, with its decisions and how it ended."""

    card: Card
    ending: list[labels.Label]
    decisions: list[timeline.Entry]


class RelatedCards:
    def __init__(self, card: Card, viewer: User) -> None:
        self._card, self._viewer = card, viewer
        run = related.of_run(card, viewer)
        self.run = [] if run == [card] else _nearest(run, card)
        self.run_is_cut = len(run) > _MOST_OF_RUN
        self.recent = related.with_same_tool(card, viewer) if card.body.kind is Kind.APPROVAL else []
        self.status_counts = Counter(labels.status_label(each.state) for each in self.recent).most_common()

    @cached_property
    def precedents(self) -> list[Precedent]:
        """The latest decisions on the same action, by card."""
        if self._card.body.kind is not Kind.APPROVAL:
            return []
        by_card = defaultdict(list)
        for each in related.decisions_on_same_action(self._card, self._viewer, self.recent)[:_MOST_DECISIONS]:
            by_card[each.card].append(timeline.of_decision(each))
        return [
            # How a card ended says nothing of this action if it was revised into another.
            Precedent(other, _ending(other.state) if other.action == self._card.action else [], entries)
            for other, entries in by_card.items()
        ]

    @cached_property
    def _blocked(self) -> list[Card]:
        return related.blocked_by([self._card.id], self._viewer).get(self._card.id, [])

    @property
    def blocked(self) -> list[Card]:
        return self._blocked[:_MOST_BLOCKED]

    @property
    def more_blocked(self) -> int:
        return len(self._blocked) - len(self.blocked)


def _nearest(run: list[Card], card: Card) -> list[Card]:
    """Picks the cards of the run that are nearest to this one."""
    place = run.index(card) if card in run else len(run)
    return run[: max(_MOST_OF_RUN, place + _MOST_OF_RUN // 2)][-_MOST_OF_RUN:]


def _ending(state: CardState) -> list[labels.Label]:
    """Labels how a card ended, and what was observed if that differs, as when a failed action took effect."""
    if state.status in (Status.REJECTED, Status.STOPPED):
        return []
    observed = [labels.finding(state.known)] if state.known and state.observations else []
    return list(dict.fromkeys([labels.status_label(state), *observed]))
