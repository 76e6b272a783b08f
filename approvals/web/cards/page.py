"""What a card's page says of it, gathered for the templates."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from admission.base.reasons import Reason
from admission.card.document import Evidence, Option
from admission.card.lifecycle import Verdict
from admission.routing import deadlines, evidence, quorum
from admission.routing.deadlines import Timer
from admission.state.card_state import EvidenceRequest
from admission.state.case import Case
from approvals.cards import records, standing_approvals, timeline
from approvals.core.standing_approvals import endings
from approvals.display.values import json_html, plain_text
from approvals.display.values.scan import Kind
from approvals.display.wording import labels, reasons
from approvals.display.wording.stages import Stage, stages
from approvals.display.wording.timeline import Entry, entries
from approvals.models import Card, Decision, Event, StandingApproval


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


@dataclass(frozen=True)
class Check:
    """An evidence request, and what the present revision says to it."""

    request: EvidenceRequest
    answers: list[tuple[int, Evidence]]
    """Each with its place among the evidence, from 1."""
    excuse: str | None

    @property
    def label(self) -> labels.Label:
        if self.answers:
            return labels.Label(_("Answered"), "good")
        if self.excuse:
            return labels.Label(_("Unavailable"), "warn")
        return (
            labels.Label(_("No longer answered"), "warn")
            if self.request.answered_in
            else labels.Label(_("No answer yet"))
        )


class CardPage:
    def __init__(self, card: Card, case: Case, person: str) -> None:
        self._card, self._case = card, case
        self.is_eligible = quorum.is_eligible(case, person)
        self.effects = labels.nature(case.card.kind, case.state)
        self.status = labels.status_label(case.state)
        self.reasons = reasons.sort(card)
        self.is_back = self.is_eligible and any(each.by == person and each.answered_in for each in case.state.requests)
        self._decisions = records.decisions(card)
        self.timeline = self._with_endings(timeline.latest_events(card))
        self.events_left_out = max(0, card.seq - timeline.MOST_EVENTS)
        self.observations = records.observations(card)
        self.report = records.report(card)

    @property
    def action(self) -> dict[str, Any]:
        return dict(self._case.card.subject)

    @cached_property
    def standing_approval(self) -> StandingApproval | None:
        """The one that was given on this card, or that covers it."""
        cited = standing_approvals.cited_id(self._card)
        return StandingApproval.objects.get(id=cited) if cited else None

    @property
    def is_covered(self) -> bool:
        return bool((row := self.standing_approval) and standing_approvals.is_covered(self._card, row, self._decisions))

    @property
    def standing_is_over(self) -> bool:
        return bool((row := self.standing_approval) and (row.ended_at or row.until <= self._case.now))

    @property
    def spot_check(self) -> Reason | None:
        return next((each for each in self._case.state.requirements.remarks if each.code == "spot_check"), None)

    @cached_property
    def earlier_matrix(self) -> int | None:
        """The version under which this revision began, if the card is open and another is now in force."""
        first = timeline.first_matrix_version(self._card) if self._case.state.is_open else None
        return None if first == self._card.matrix_id else first

    @cached_property
    def disguises(self) -> list[str]:
        return disguises(self._card)

    @property
    def rules(self) -> list[Rule]:
        return [
            Rule(each, max(0, each.requirement.count - len(each.voters)), self._candidates(each))
            for each in quorum.progress(self._case.state)
        ]

    @cached_property
    def passages(self) -> int:
        """How many logs and the like share the page."""
        shown = [item.content for item in self._case.card.evidence]
        shown += [each.content.value.get("evidence") for each in self.observations]
        return max(1, sum(each is not None for each in shown))

    @cached_property
    def exhibits(self) -> list[Exhibit]:
        case = self._case
        return [self._exhibit(age) for age in evidence.ages(case.card, case.state.requirements.terms, case.now)]

    @cached_property
    def checklist(self) -> list[Check]:
        card = self._case.card
        excuses = {name.lower(): why for name, why in card.unavailable.items()}
        items = list(enumerate(card.evidence, 1))
        return [
            Check(asked, [(place, item) for place, item in items if _answers(item, asked)], excuses.get(asked.id))
            for asked in self._case.state.requests
        ]

    @property
    def answered(self) -> int:
        return sum(bool(each.answers) for each in self.checklist)

    @property
    def story_criteria(self) -> bool:
        """The success criteria are part of the agent's story, unless they are what the person judges by."""
        card = self._case.card
        return bool(card.success_criteria) and not (card.conclusion or self._case.state.acceptance)

    @property
    def options(self) -> list[tuple[Option, list[str]]]:
        """Each with those who chose it."""
        votes = self._case.state.votes
        return [(each, [vote.by for vote in votes if vote.option == each.id]) for each in self._case.card.options or ()]

    @property
    def stages(self) -> list[Stage]:
        admission = records.admission(self._card)
        if admission is None:
            return []
        return stages(self._case.state, admission, self._decisions, self.observations, covered=self.is_covered)

    @property
    def takeover_notes(self) -> list[Decision]:
        takeover = self._case.state.takeover
        return [
            each for each in self._decisions if takeover and each.verdict == Verdict.NOTE and each.at >= takeover.at
        ]

    @property
    def holds_secret(self) -> bool:
        return bool(json_html.mask_count(json_html.value_html(self._case.card.subject.args)))

    @property
    def to_copy(self) -> list[tuple[str, str]]:
        return plain_text.texts(self._case.card.subject)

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

    def _with_endings(self, events: list[Event]) -> list[Entry]:
        """The end of a standing approval is an event of the installation, but explains what became of its cards."""
        ids = {each.data["standing"] for each in events if each.type == "covered"}
        if any("standing" in each.details for each in self._decisions):
            ids.update(self._card.standing_approvals.values_list("id", flat=True))
        return sorted(entries(events, self._decisions) + entries(endings(ids), ()), key=lambda each: each.at)

    def _candidates(self, progress: quorum.Progress) -> list[str]:
        members = {name for group in progress.groups for name in self._case.facts.members.get(group, ())}
        others = sorted(members.difference(progress.voters))
        return [name for name in others if quorum.vote_of(self._case, name).counts_for(progress.requirement)]

    def _exhibit(self, age: evidence.Age) -> Exhibit:
        item = age.item
        answers = [each for each in self._case.state.requests if _answers(item, each)]
        if age.stale_at is None or item.observed_at is None:
            return Exhibit(age, answers, 0, 0)
        life, left = age.stale_at - item.observed_at, age.stale_at - self._case.now
        return Exhibit(age, answers, int(life.total_seconds()), max(0, int(left.total_seconds())))


def disguises(card: Card) -> list[str]:
    around = {name: part for name, part in card.content.value.items() if name not in ("key", "action")}
    found = json_html.disguises(around) - {Kind.BLANK}
    # Logs and diffs are full of blank space. In the action it can push the part that matters out of sight.
    found |= json_html.disguises(dict(card.body.subject))
    words = {
        Kind.HIDDEN: _("It holds invisible characters, each marked with its code."),
        Kind.LOOKALIKE: _("Some words mix alphabets, and the odd letters are marked."),
        Kind.BLANK: _("The action holds a long run of blank space. Read what follows the marker."),
    }
    return [text for kind, text in words.items() if kind in found]


def _answers(item: Evidence, request: EvidenceRequest) -> bool:
    return request.id in map(str.lower, item.answers)
