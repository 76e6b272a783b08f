"""The page of one agent's trial, and what the Insights page shows of all trials."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from admission.accounts.roles import Right
from admission.card.lifecycle import Status
from approvals.cards import queries
from approvals.display.wording import trial_causes
from approvals.display.wording.labels import Label
from approvals.insights import trials
from approvals.insights.period import Period
from approvals.models import Agent, Card
from approvals.web.editor import common
from approvals.web.insights import periods

_FINDINGS_IN_OVERVIEW = 5
_FINDINGS_ON_PAGE = 200


@dataclass(frozen=True)
class FindingRow:
    finding: trials.Finding
    label: Label
    causes: list[str]
    examples: list[Card]


@dataclass(frozen=True)
class Report:
    agent: Agent
    totals: list[tuple[str, int]]
    rows: list[FindingRow]
    cards: int
    unlisted: int
    """The cards that would not have run unasked, and are in none of the rows."""


@common.page(Right.READ_ALL)
def page(request: HttpRequest, agent_id: int) -> HttpResponse:
    agent, asked = get_object_or_404(Agent, pk=agent_id), periods.Asked(request.GET)
    report = _report(trials.of_agent(agent, asked.period), asked.period, _FINDINGS_ON_PAGE)
    return render(request, "insights/trial.html", {**asked.context, "report": report}, status=asked.status)


def overview(period: Period) -> list[Report]:
    return [_report(each, period, _FINDINGS_IN_OVERVIEW) for each in trials.of_all_agents(period)]


def _report(trial: trials.Trial, period: Period, most: int) -> Report:
    labels = {
        Status.AUTO_CANDIDATE: Label(_("Would have run unasked")),
        Status.REQUIRES_APPROVAL: Label(_("Would have asked"), "warn"),
        Status.BLOCKED: Label(_("Would have been blocked"), "danger"),
        Status.NEEDS_EVIDENCE: Label(_("Would have been sent back"), "warn"),
    }
    stopped = trial.cards.total() - trial.cards[Status.AUTO_CANDIDATE]
    findings = trials.findings(trial.agent, period, most) if stopped else []
    cards = queries.for_list(Card.objects.all()).in_bulk([card_id for each in findings for card_id in each.examples])
    rows = [
        FindingRow(
            each,
            labels[each.would_be],
            [trial_causes.in_words(cause.code, cause.rule, cause.budget) for cause in each.causes],
            [cards[card_id] for card_id in each.examples],
        )
        for each in findings
    ]
    totals = [(label.text, trial.cards[status]) for status, label in labels.items()]
    return Report(
        trial.agent, totals, rows, trial.cards.total(), max(0, stopped - sum(each.cards for each in findings))
    )
