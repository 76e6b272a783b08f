"""What a reviewer would otherwise leave the card to look up."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.safestring import SafeString

from admission import jsontext
from admission.card import Kind
from approvals.display import changes, labels, timeline
from approvals.models import Card, User
from approvals.selectors import surroundings

_MOST_OF_RUN = 8
_MOST_DECISIONS = 5
_MOST_BLOCKED = 10
_SUBJECT = ("environment", "action", "execution", "conclusion", "options")


@dataclass(frozen=True)
class Changes:
    since: int
    editor: str | None
    subject: SafeString | None
    """The diff of what is being decided, if that changed."""
    other_names: list[str]
    others: SafeString | None


class Surroundings:
    def __init__(self, card: Card, viewer: User) -> None:
        self._card, self._viewer = card, viewer

    @cached_property
    def changes(self) -> Changes | None:
        if self._card.is_erased or not (pair := surroundings.last_two_revisions(self._card)):
            return None
        before, after = pair
        old, new = before.content.value, after.content.value
        changed = [name for name in old | new if jsontext.canonical(old.get(name)) != jsontext.canonical(new.get(name))]
        subject = [name for name in changed if name in _SUBJECT]
        others = [name for name in changed if name not in _SUBJECT]
        if subject == ["action"] and old["action"]["tool"] == new["action"]["tool"]:
            diff: SafeString | None = changes.between(old["action"].get("args", {}), new["action"].get("args", {}))
        else:
            diff = _diff(old, new, subject)
        return Changes(before.number, after.by.username if after.by else None, diff, others, _diff(old, new, others))

    @cached_property
    def _run(self) -> list[Card]:
        found = surroundings.of_run(self._card, self._viewer)
        return [] if found == [self._card] else found

    @property
    def run(self) -> list[Card]:
        """Those nearest to this card."""
        place = self._run.index(self._card) if self._card in self._run else len(self._run)
        end = min(len(self._run), max(_MOST_OF_RUN, place + _MOST_OF_RUN // 2))
        return self._run[:end][-_MOST_OF_RUN:]

    @property
    def run_is_cut(self) -> bool:
        return len(self._run) > _MOST_OF_RUN

    @cached_property
    def recent(self) -> list[Card]:
        return surroundings.with_same_tool(self._card, self._viewer) if self._card.body.kind is Kind.APPROVAL else []

    @property
    def record(self) -> list[tuple[labels.Label, int]]:
        return Counter(labels.standing(each.state) for each in self.recent).most_common()

    @cached_property
    def earlier_decisions(self) -> list[tuple[str, timeline.Entry]]:
        """Each with the id of its card."""
        if self._card.body.kind is not Kind.APPROVAL:
            return []
        found = surroundings.decisions_on_same_action(self._card, self._viewer, self.recent)
        return [(str(each.card_id), timeline.of_decision(each)) for each in found[:_MOST_DECISIONS]]

    @cached_property
    def _blocked(self) -> list[Card]:
        return surroundings.blocked_by([self._card], self._viewer).get(self._card.id, [])

    @property
    def blocked(self) -> list[Card]:
        return self._blocked[:_MOST_BLOCKED]

    @property
    def more_blocked(self) -> int:
        return len(self._blocked) - len(self.blocked)


def _diff(old: dict[str, Any], new: dict[str, Any], names: list[str]) -> SafeString | None:
    before, after = ({name: side[name] for name in names if name in side} for side in (old, new))
    return changes.between(before, after) if names else None
