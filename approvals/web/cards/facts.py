"""What a card's page shows of its lookups: the facts, where they came from, how they stand and how they changed."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from django.utils.safestring import SafeString

from admission.card.lifecycle import Verdict
from admission.policy import catalogue
from admission.policy.assessment import assess
from admission.policy.lookups import Fetch
from admission.policy.show import Show, roots_of
from admission.state.card_state import LookupState
from admission.state.case import Case
from approvals.cards import records, timeline
from approvals.display.values import fields, looked_up
from approvals.display.wording import lookups as words
from approvals.display.wording.lookups import Standing
from approvals.models import Card, LookedUp, User

Basis = Literal["voted", "saw", ""]


@dataclass(frozen=True)
class Source:
    """One lookup of the card."""

    name: str
    lookup: LookupState
    path: str
    """It is empty if the arguments that filled it are erased."""
    standing: Standing
    facts: SafeString | None


@dataclass(frozen=True)
class FactChanges:
    basis: Basis
    """Whether the reader voted on the earlier facts or only saw them. Empty if they did neither."""
    at: datetime
    diff: SafeString


class CardFacts:
    def __init__(self, card: Card, case: Case, viewer: User) -> None:
        self._card, self._case, self._viewer = card, case, viewer
        self._latest = timeline.facts_at(card, card.seq) if case.looked_up else None
        self._seen_before = None
        if self._latest and case.state.is_open:
            self._seen_before = timeline.record_facts_seen(card, viewer, self._latest.seq)

    @cached_property
    def sources(self) -> list[Source]:
        case, facts, is_watched = self._case, self._case.looked_up, self._card.read_due_at is not None
        roots = roots_of(case.card.subject.args, facts)
        return [
            Source(
                name,
                lookup,
                looked_up.path(self._fetches[name], case.card.subject.args) if name in self._fetches else "",
                words.standing(lookup, case.state, is_watched=is_watched),
                fields.object_html(f"facts.{name}", roots, self._show) if name in facts else None,
            )
            for name, lookup in case.state.lookups.items()
        ]

    @cached_property
    def changes(self) -> list[FactChanges]:
        """Up to two diffs. A brief look must not hide what changed since the reader's vote, nor the reverse."""
        if self._latest is None or self._case.state.admission:
            return []
        found: dict[SafeString, FactChanges] = {}
        for basis, earlier in self._baselines(self._latest):
            if diff := self._diff(earlier.content.value["facts"], self._case.looked_up):
                found.setdefault(diff, FactChanges(basis, self._latest.at, diff))
        return list(found.values())

    @cached_property
    def afterwards(self) -> SafeString | None:
        """How the facts differed when they were read after the action."""
        if not (self._latest and self._case.state.confirmation):
            return None
        after = timeline.facts_at(self._card, self._card.seq, is_after=True)
        return self._diff(self._case.looked_up, after.content.value["facts"]) if after else None

    @property
    def confirmation(self) -> Standing | None:
        return words.confirmation(self._case.state)

    @property
    def contradiction(self) -> str:
        return words.contradiction(self._case.state)

    def _baselines(self, latest: LookedUp) -> list[tuple[Basis, LookedUp]]:
        state, theirs = self._case.state, (each for each in records.decisions(self._card) if each.by == self._viewer)
        seqs: dict[Basis, int | None] = {
            "voted": max((each.seq for each in theirs if each.verdict == Verdict.APPROVE), default=None),
            "saw": self._seen_before,
        }
        if seqs["voted"] and seqs["voted"] > latest.seq:
            return []
        if not any(seqs.values()) and state.facts_digest == state.digest:
            seqs[""] = latest.seq - 1
        return [(basis, row) for basis, seq in seqs.items() if seq and (row := timeline.facts_at(self._card, seq))]

    def _diff(self, old: dict[str, Any], new: dict[str, Any]) -> SafeString:
        return looked_up.between(old, new, self._case.card.subject.args, self._show)

    @cached_property
    def _show(self) -> Show | None:
        return catalogue.show_for(self._case.card, self._case.agent.name, self._card.matrix.matrix)

    @cached_property
    def _fetches(self) -> dict[str, Fetch]:
        """The lookups under the card's own version of the matrix, since a later one may have other addresses."""
        case = self._case
        if case.state.erasure:
            return {}
        return {each.name: each for each in assess(case.card, case.agent, self._card.matrix.matrix, case.now).fetches}
