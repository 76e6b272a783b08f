"""One card's printable record. It is built from the very entries that were checked against the audit chain."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from admission.analysis import simulate
from admission.base import jsontext
from admission.base.errors import Invalid
from admission.card.document import Card as CardBody
from admission.card.lifecycle import Verdict
from admission.policy.requirements import RequiredApproval, Requirements
from admission.routing import evidence
from admission.routing.budgets import OVER_BUDGET
from admission.routing.evidence import Freshness
from admission.routing.lookups import LOOKUP_PENDING
from admission.state.events import EventType
from approvals.audit import checkpoints, verify_card
from approvals.audit.verify_card import Checked, Finding
from approvals.display.wording import audit_log, labels, times
from approvals.display.wording.labels import Label
from approvals.models import Card, ChainLink
from approvals.models.policy import parsed
from approvals.web.access import read_only_page

_VERDICTS_ON_EVIDENCE = (
    Verdict.APPROVE,
    Verdict.REJECT,
    Verdict.REQUEST_EVIDENCE,
    Verdict.CHOOSE,
    Verdict.ACCEPT,
    Verdict.ANSWER,
)
_VERDICTS_ON_RESULTS = (Verdict.ACCEPT, Verdict.REJECT_RESULT)
_CODES_OF_NO_HOLD = {OVER_BUDGET, "approval_required", "quorum_unreachable", "approved", "condition_error", "repeated"}
_SHOWN_SEPARATELY = ("key", "kind", "action", "evidence")


@dataclass(frozen=True)
class EvidenceSeen:
    """An item of evidence at the moment of a decision or an admission."""

    id: str
    age: str
    label: Label


@dataclass
class Line:
    """One event of the record, with its place in the chain and the result of verifying it."""

    said: audit_log.EventRow
    link: ChainLink | None
    finding: Finding
    record: dict[str, Any] = field(default_factory=dict)
    content: dict[str, Any] | None = None
    is_erased: bool = False
    requirements: Requirements | None = None
    budgets: list[RequiredApproval] = field(default_factory=list)
    """What each budget required that the decision or the admission went beyond."""
    is_over_budget: bool = False
    would_have: Label | None = None
    """For an admission on trial, what the matrix would have made of the card."""
    seen: list[EvidenceSeen] | None = None
    """The evidence at that moment, or None if it cannot be reconstructed."""
    facts: "Line | None" = None
    """The entry with the facts on which the decision or the admission rested."""

    @property
    def rest(self) -> dict[str, Any]:
        """The fields of a revision that the page does not show in a place of their own."""
        fields = _without_empty(self.content or {})
        return {name: value for name, value in fields.items() if name not in _SHOWN_SEPARATELY}


class CardRecord:
    """Replays a card's events into lines, and picks out its admission, approvals and outcome."""

    def __init__(self, card: Card) -> None:
        self._card = card
        self._versions: list[tuple[datetime, int, str]] = []
        self._body: CardBody | None = None
        self._began = card.created_at
        self._is_admitted = False
        self._facts: Line | None = None
        self._routed: dict[str, Any] = {}
        """The data of the latest routing so far."""
        self._decisions = list(card.decisions.all())
        self.cited = [self._line(each) for each in verify_card.checked(verify_card.cited(card))]
        self.lines = [self._line(each) for each in verify_card.checked(verify_card.own(card))]
        self.is_complete = verify_card.is_complete(card)
        self.left_out = max(0, card.seq - verify_card.MOST_EVENTS)
        self.admission = next(iter(self._of_kind("admission")), None)
        self.outcome = next(reversed(self._of_kind("outcome")), None)
        self.observations = self._of_kind("observation")
        judgements = (each for each in self._of_kind("decision") if each.record.get("verdict") in _VERDICTS_ON_RESULTS)
        self.judgement = next(judgements, None)

    @property
    def findings(self) -> dict[str, int]:
        results = [each.finding for each in (*self.cited, *self.lines)]
        return {each.value: results.count(each) for each in Finding} | {"all": len(results)}

    @property
    def approvals(self) -> list[Line]:
        """The latest vote of each person on whom the admission rests, or the giving of its standing approval."""
        if self.admission is None:
            return []
        admitted, results = self.admission.record, {}
        for line in (each for each in (*self.cited, *self.lines) if each.record.get("verdict") == Verdict.APPROVE):
            vote = line.record
            counted = "standing" in vote["details"] if admitted["standing"] else vote["digest"] == admitted["digest"]
            if counted and vote["by"] in admitted["approvers"]:
                results[vote["by"]] = line
        return list(results.values())

    @property
    def passages(self) -> int:
        """How many long texts, such as logs, share the page."""
        return max(1, sum(1 + len(each.content.get("evidence") or ()) for each in self.lines if each.content))

    def _of_kind(self, kind: str) -> list[Line]:
        return [each for each in self.lines if each.record.get("kind") == kind]

    def _line(self, checked: Checked) -> Line:
        event, records = checked.entry.event, checked.entry.plain["records"]
        is_own = event.card_id == self._card.id
        [said] = audit_log.describe(
            [event], self._decisions if is_own or not event.card else event.card.decisions.all()
        )
        line = Line(said, checked.link, checked.finding, records[0] if records else {})
        with suppress(Invalid, *audit_log.MALFORMED):
            if line.record.get("kind") == "matrix":
                self._versions.append((event.at, line.record["number"], line.record["document"]))
            elif is_own and event.type == EventType.ROUTED:
                self._routed = event.data
                if LOOKUP_PENDING in event.data.get("reasons", ()):
                    # It now looks up something else.
                    self._facts = None
            elif is_own and line.record:
                if event.data.get("on_trial"):
                    line.would_have = labels.would_have(self._routed["would_be"])
                self._replay(line, checked.contents[0] if checked.contents else None)
        return line

    def _replay(self, line: Line, content: dict[str, Any] | None) -> None:
        record, at = line.record, line.said.event.at
        if record["kind"] == "revision":
            self._body, self._began = None, self._began if record["is_refresh"] else at
        elif record["kind"] == "facts" and not record["is_after"]:
            # Under other facts, what earlier versions required is forgotten.
            self._facts, self._began = line, at
        if content:
            value, line.is_erased = jsontext.loads_stored(content["text"]), "erased_by" in content
            line.content = _evidence_dates(value) if record.get("is_refresh") else dict(value)
            if record["kind"] == "revision" and not line.is_erased:
                self._body = CardBody.parse(value)
        if record["kind"] == "admission" or (record.get("verdict") in _VERDICTS_ON_EVIDENCE and not self._is_admitted):
            self._is_admitted, line.facts = record["kind"] == "admission", self._facts
            self._add_evidence_ages(line, at)

    def _add_evidence_ages(self, line: Line, at: datetime) -> None:
        """Adds the requirements and the ages of the evidence as they were at a decision or an admission."""
        if self._body is None:
            return
        first = max((number for since, number, _text in self._versions if since <= self._began), default=0)
        versions = [parsed(text) for _since, number, text in self._versions if first <= number <= line.record["matrix"]]
        codes = set(self._routed.get("reasons", ()))
        line.is_over_budget = OVER_BUDGET in codes
        # A budget adds its own reviewers to an automatic card, and not those whom a hold would add.
        only_by_budget = line.is_over_budget and codes <= _CODES_OF_NO_HOLD
        before_people = not (line.record.get("automatic") or only_by_budget)
        beyond = (line.record.get("details") or line.said.event.data).get("over_budgets", ())
        settings = {name: each for matrix in versions for name, each in matrix.budget_settings()}
        line.budgets = [RequiredApproval.of(name, "", settings[name], is_budget=True) for name in beyond]
        facts = (line.facts.content or {}).get("facts") if line.facts else None
        line.requirements = simulate.requirements(
            self._body, self._card.agent.name_at(at), versions, at, before_people=before_people, facts=facts
        )
        if line.requirements:
            line.seen = [_evidence_seen(age, at) for age in evidence.ages(self._body, line.requirements.terms, at)]


@read_only_page(Right.READ_ALL)
def page(request: HttpRequest, card_id: UUID) -> HttpResponse:
    card = get_object_or_404(Card.objects.select_related("agent"), id=card_id)
    context = {"card": card, "state": card.state, "card_record": CardRecord(card)}
    return render(request, "audit/record.html", context | {"key": checkpoints.own_key(), "now": timezone.now()})


def _evidence_seen(age: evidence.Age, at: datetime) -> EvidenceSeen:
    label = {
        Freshness.FRESH: Label(_("Fresh")),
        Freshness.AGING: Label(_("Aging"), "warn"),
        Freshness.STALE: Label(_("Stale"), "danger"),
        Freshness.NOT_READY: Label(_("No valid date"), "danger"),
    }[age.freshness]
    return EvidenceSeen(age.item.id, times.span(at - age.item.observed_at) if age.item.observed_at else "", label)


def _evidence_dates(refresh: dict[str, Any]) -> dict[str, Any]:
    """Returns only a refresh's evidence dates, since it changes nothing else and a card may have very many."""
    items = refresh.get("evidence", ())
    return {"evidence": [{"id": each["id"], "observed_at": each.get("observed_at")} for each in items]}


def _without_empty(value: dict[str, Any]) -> dict[str, Any]:
    inner = {name: _without_empty(part) if isinstance(part, dict) else part for name, part in value.items()}
    return {name: part for name, part in inner.items() if part is not False and part not in ([], {}, None)}
