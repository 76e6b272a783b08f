"""Brings a card's summary up to date with one transition, in at most one statement."""

import json
from datetime import timedelta

from admission.base import jsontext
from admission.card.document import Card as CardBody
from admission.card.lifecycle import Status, Verdict
from admission.routing import quorum
from admission.routing.lookups import LOOKUP_PENDING
from admission.state.card_state import Acceptance, CardState, Confirmation, Finding, RunResult
from admission.state.case import Case
from admission.state.events import Event, EventType
from approvals.db import rows
from approvals.models import Card, Summary
from approvals.models.summaries import Ending, Expiry, Way, reach_of

CHARACTERS_A_SECOND = 50
MIN_READING_TIME = timedelta(seconds=2)
MAX_READING_TIME = timedelta(seconds=30)
"""Nobody reads all of a large patch, so more than this is never expected."""
_WAYS = {Status.BLOCKED: Way.BLOCKED, Status.AUTO_CANDIDATE: Way.AUTOMATIC, Status.REQUIRES_APPROVAL: Way.ASKED}
_INTERVENTIONS = {Verdict.REJECT, Verdict.REQUEST_EVIDENCE, Verdict.TAKE_OVER, Verdict.STOP}
_OBJECTIONS = _INTERVENTIONS | {Verdict.REJECT_RESULT, Verdict.FEEDBACK}
_NO_CAUSES = {"quorum_unreachable", "repeated"}
"""These reasons only add to others. Alone, they would keep no card from running."""
_ONLY_ASK = {
    *("effect_needs_person", "has_unknowns", "weak_isolation", "condition_error"),
    *("limit_reached", "spot_check", "repeated_failures", "previously_admitted"),
}
"""These put a card before people, so they are not why one is blocked or sent back."""
_COLUMNS = {field.name: field.attname for field in Summary._meta.fields if not field.primary_key}


def update(batch: rows.Batch, card: Card, case: Case, shown_for: timedelta | None, *, is_new: bool) -> None:
    """Writes the summary if it has changed. `shown_for` is how long the person who decided had the card open."""
    if not (is_new or hasattr(card, "summary")):
        # During an upgrade, a process of the previous release may have made a card without one.
        return
    summary = rows.new(Summary, card_id=card.id, submitted=int(case.now.timestamp())) if is_new else card.summary
    before = vars(summary).copy()
    covered = any(each.type is EventType.COVERED for each in case.events)
    for event in case.events:
        _apply_event(summary, case, event, covered=covered)
        if event.type is EventType.DECIDED and event.data["decision"] == Verdict.APPROVE:
            _count_approval(summary, case, event, shown_for)
    _apply_state(summary, case)
    _apply_trial(summary, card, case.state)
    if is_new:
        batch.insert([summary])
    elif changed := [name for name, column in _COLUMNS.items() if vars(summary)[column] != before[column]]:
        batch.update(summary, changed)


def _apply_event(summary: Summary, case: Case, event: Event, *, covered: bool) -> None:
    if event.type is EventType.ROUTED and _only_waits_for_facts(event):
        summary.waiting = False
        return
    status = event.data.get("status")
    is_on_trial = "would_be" in event.data
    if event.type is EventType.ROUTED and summary.way == Way.TRIAL and not is_on_trial:
        summary.way = Way.INCOMPLETE
    if event.type is EventType.ROUTED and is_on_trial and status == Status.AUTO_CANDIDATE:
        summary.way, summary.waiting = Way.ASKED if summary.way == Way.ASKED else Way.TRIAL, False
    elif event.type is EventType.ROUTED and status in _WAYS:
        # A card is routed to people just before a standing approval covers it.
        way = Way.COVERED if covered and status == Status.REQUIRES_APPROVAL else _WAYS[status]
        summary.way = max(Way(summary.way), way, key=list(Way).index)
        summary.waiting = way is Way.ASKED
    elif event.type is EventType.DECIDED and status == Status.REQUIRES_APPROVAL:
        summary.way, summary.waiting = Way.ASKED, True
    elif event.type in (EventType.ROUTED, EventType.DECIDED):
        summary.waiting = False
    elif event.type is EventType.EXPIRED and not summary.expiry:
        unused = event.data["reason"] in ("approval_expired", "restored")
        summary.expiry = Expiry.UNUSED if unused else Expiry.UNANSWERED if summary.waiting else Expiry.STUCK
    if summary.way == Way.ASKED:
        summary.asked_at = summary.asked_at or case.now
    if summary.asked_at and summary.waited is None and _ends_the_wait(event):
        summary.waited = max(0, int((case.now - summary.asked_at).total_seconds()))
    if _is_trouble(event):
        summary.ending = Ending.TROUBLE


def _only_waits_for_facts(routed: Event) -> bool:
    """Such a card is blocked in name only: the matrix has not judged it yet."""
    return LOOKUP_PENDING in routed.data["reasons"] and "paused" not in routed.data["reasons"]


def _ends_the_wait(event: Event) -> bool:
    if event.type is not EventType.DECIDED or event.data["status"] == Status.REQUIRES_APPROVAL:
        return False
    verdict = event.data["decision"]
    if event.data["status"] == Status.ANSWERED:
        return bool(verdict != Verdict.FEEDBACK)
    return verdict == Verdict.APPROVE or verdict in _INTERVENTIONS


def _is_trouble(event: Event) -> bool:
    return (
        event.type in (EventType.EDITED, EventType.OUTCOME_UNKNOWN, EventType.CONTRADICTED)
        or (event.type is EventType.DECIDED and event.data["decision"] in _OBJECTIONS)
        or (event.type is EventType.UNCONFIRMED and event.data["result"] == Confirmation.NOT_SEEN)
        or (event.type is EventType.REPORTED and event.data["result"] in (RunResult.FAILED, RunResult.UNKNOWN))
    )


def _count_approval(summary: Summary, case: Case, event: Event, shown_for: timedelta | None) -> None:
    if event.data.get("together"):
        summary.together += 1
    elif shown_for is not None:
        summary.timed += 1
        if shown_for < (needed := least_reading_time(case.card)):
            summary.hasty += 1
            summary.hasty_took += shown_for.total_seconds()
            summary.hasty_needed += needed.total_seconds()


def _apply_state(summary: Summary, case: Case) -> None:
    state = case.state
    summary.waiting = state.status is Status.REQUIRES_APPROVAL
    if summary.waiting:
        summary.groups = json.dumps(sorted({*json.loads(summary.groups), *quorum.eligible_groups(state)}))
    succeeded = state.outcome is not None and state.outcome.result is RunResult.SUCCEEDED
    if state.declared_unknown or (succeeded and state.known is Finding.NOT_HAPPENED):
        summary.ending = Ending.TROUBLE
    elif succeeded and not (summary.ending or summary.expiry):
        summary.ending = "" if state.acceptance is Acceptance.PENDING else Ending.WELL
    if state.requirements.approvals or summary.rules != "{}":
        _update_rules(summary, case)


def _apply_trial(summary: Summary, card: Card, state: CardState) -> None:
    if (would_be := state.would_be) is None:
        if summary.would_be:
            summary.trial_agent_id = summary.trial_tool = summary.would_be = summary.trial_causes = None
    elif state.status in (Status.AUTO_CANDIDATE, Status.ADMITTED):
        reasons = () if would_be.status is Status.AUTO_CANDIDATE else would_be.reasons
        left_out = _NO_CAUSES if would_be.could_run else _NO_CAUSES | _ONLY_ASK
        # A budget's quorum is already told by `over_budget`.
        causes = [
            (each.code, each.rule, each.budget)
            for each in reasons
            if each.code not in left_out and not (each.budget and each.code == "approval_required")
        ]
        summary.trial_agent_id, summary.trial_tool, summary.would_be = card.agent_id, card.tool, would_be.status.value
        summary.trial_causes = json.dumps(list(dict.fromkeys(causes)))


def _update_rules(summary: Summary, case: Case) -> None:
    rules, names = (
        json.loads(summary.rules),
        {each.rule for each in case.state.requirements.approvals if not each.is_budget},
    )
    if new := names - rules.keys():
        named = {rule.name: rule for rule in case.matrix.rules_for(case.card.subject.tool)}
        rules |= {name: reach_of(named.get(name)) for name in new}
    # Trouble counts against the rules of every revision. Success speaks only for those of the one that ran.
    counted = names if summary.ending == Ending.WELL else rules
    summary.rules = json.dumps({name: rules[name] for name in sorted(counted)})


def least_reading_time(card: CardBody) -> timedelta:
    """Estimates it from only what an approval must rest on. It feeds a report, and refuses no approval."""
    action = card.subject
    texts = [action.tool, jsontext.dumps(action.args), *card.unknowns, *(item.summary for item in card.evidence)]
    return min(max(timedelta(seconds=sum(map(len, texts)) / CHARACTERS_A_SECOND), MIN_READING_TIME), MAX_READING_TIME)
