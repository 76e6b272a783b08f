"""What a card's page says of it, gathered for the templates."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from admission import deadlines, evidence, quorum
from admission.case import Case
from admission.deadlines import Timer
from admission.state import EvidenceRequest
from approvals.display import labels, reasons, values
from approvals.display.scan import Kind
from approvals.display.timeline import entries
from approvals.models import Card
from approvals.selectors import records, timeline


@dataclass(frozen=True)
class Rule:
    progress: quorum.Progress
    missing: int
    candidates: list[str]
    """Who could give a missing approval."""

    @property
    def groups(self) -> str:
        return " / ".join(self.progress.groups)


@dataclass(frozen=True)
class Exhibit:
    age: evidence.Age
    answers: list[EvidenceRequest]
    life: int
    left: int
    """Seconds of `life` until it is stale."""


class CardPage:
    def __init__(self, card: Card, case: Case, person: str) -> None:
        self._card, self._case = card, case
        self.is_eligible = quorum.is_eligible(case, person)
        self.effects = labels.effects(case.state)
        self.standing = labels.standing(case.state)
        self.reasons = reasons.sort(card)
        self.timeline = entries(timeline.latest_events(card), records.decisions(card))
        self.events_left_out = max(0, card.seq - timeline.MOST_EVENTS)
        self.observations = records.observations(card)
        self.report = records.report(card)

    @property
    def action(self) -> dict[str, Any]:
        return dict(self._case.card.action)

    @cached_property
    def earlier_matrix(self) -> int | None:
        """The version under which this revision began, if the card is open and another is now in force."""
        first = timeline.first_matrix_version(self._card) if self._case.state.is_open else None
        return None if first == self._card.matrix_id else first

    @cached_property
    def disguises(self) -> list[str]:
        shown = {name: part for name, part in self._card.content.value.items() if name != "key"}
        found = values.disguises(shown) - {Kind.BLANK}
        # Logs and diffs are full of blank space. In the action it can push the part that matters out of sight.
        found |= values.disguises(self.action)
        words = {
            Kind.HIDDEN: _("It holds invisible characters, each marked with its code."),
            Kind.LOOKALIKE: _("Some words mix alphabets, and the odd letters are marked."),
            Kind.BLANK: _("The action holds a long run of blank space. Read what follows the marker."),
        }
        return [text for kind, text in words.items() if kind in found]

    @property
    def rules(self) -> list[Rule]:
        return [
            Rule(each, max(0, each.requirement.count - len(each.voters)), self._candidates(each))
            for each in quorum.progress(self._case.state)
        ]

    @property
    def exhibits(self) -> list[Exhibit]:
        case = self._case
        return [self._exhibit(age) for age in evidence.ages(case.card, case.state.demands.terms, case.now)]

    @property
    def unavailable(self) -> list[tuple[EvidenceRequest | None, str]]:
        requests = {each.id: each for each in self._case.state.requests}
        return [(requests.get(name), why) for name, why in self._case.card.unavailable.items()]

    @cached_property
    def forecast(self) -> list[tuple[datetime, str]]:
        words = {
            Timer.EVIDENCE_STALE: _("The evidence goes stale, and the agent must read it again."),
            Timer.REMINDER: _("A reminder is due."),
            Timer.ESCALATION: _("%(group)s is asked too."),
            Timer.APPROVAL_EXPIRES: _("It may no longer run."),
            Timer.EXPIRES: _("It expires. Nothing runs."),
            Timer.OUTCOME_UNKNOWN: _("With no report, the outcome counts as unknown."),
        }
        upcoming = deadlines.forecast(self._case.card, self._case.state, self._case.now)
        return [(each.at, words[each.timer] % {"group": each.group}) for each in upcoming]

    def _candidates(self, progress: quorum.Progress) -> list[str]:
        members = {name for group in progress.groups for name in self._case.facts.members.get(group, ())}
        others = sorted(members.difference(progress.voters))
        return [name for name in others if quorum.vote_of(self._case, name).counts_for(progress.requirement)]

    def _exhibit(self, age: evidence.Age) -> Exhibit:
        item = age.item
        answers = [each for each in self._case.state.requests if each.id in item.answers]
        if age.stale_at is None or item.observed_at is None:
            return Exhibit(age, answers, 0, 0)
        life, left = age.stale_at - item.observed_at, age.stale_at - self._case.now
        return Exhibit(age, answers, int(life.total_seconds()), max(0, int(left.total_seconds())))
