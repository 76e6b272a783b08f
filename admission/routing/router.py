"""Sets an open card's status. The first case of `_status` that applies wins, and the reasons list every cause."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from admission.base.reasons import Reason, clipped, gettext_noop as _, listed, reason, with_fields
from admission.card.facts import BlockKind, HistoryKind
from admission.card.lifecycle import GRANTED, MOVES, Act, Actor, Status
from admission.policy.requirements import distinct_reasons
from admission.routing import (
    budgets,
    conflicts,
    deadlines,
    evidence,
    history,
    holds,
    quorum,
    standing_approvals,
    trials,
    unknown_effects,
)
from admission.state.card_state import CardState, WouldBe
from admission.state.case import Case, paused
from admission.state.events import Circumstances, EventType, RoutingRecord

_BLOCK_CODES = frozenset(BlockKind)


def route(case: Case, act: Act, *, quietly: bool = False) -> None:
    """Routes an open card. With `quietly` it adds no `routed` event, as the caller's own event reports the change."""
    _route(case, act, quietly)
    if case.state.status is Status.REQUIRES_APPROVAL and standing_approvals.try_to_cover(case):
        _route(case, Act.COVER, quietly=True)
        case.add_event(EventType.COVERED, standing=case.state.standing, by=case.state.votes[0].by)


def record_last_routing(case: Case) -> None:
    """Attaches to a command's last routing the facts that a backtest needs to repeat it."""
    if routings := [each for each in case.events if each.type is EventType.ROUTED]:
        # A card that has closed since then has no sums.
        balances = budgets.balances(case) if case.facts.pots else []
        circumstances = Circumstances(
            history=case.history,
            paused=case.pause is not None,
            unsettled=case.state.unsettled,
            environments=tuple(sorted(case.agent.environments)),
            would_be=case.state.would_be.status if case.state.would_be else None,
            spent={each.budget.name: each.use.used for each in balances if each.use.used},
        )
        is_first = any(each.type in (EventType.SUBMITTED, EventType.REVISED) for each in case.events)
        routings[-1].record = RoutingRecord(case.state.revision, routings[-1].data["status"], is_first, circumstances)


def _route(case: Case, act: Act, quietly: bool) -> None:
    state = case.state
    # New content always gets its event. Otherwise only a change does.
    before = None if quietly or MOVES[act].actor is Actor.AGENT or act is Act.EDIT else _outline(state)
    if state.on_trial and _goes_on_trial(case):
        state.would_be = _would_be(case, act)
        _set_status(case, act, on_trial=True)
    else:
        state.on_trial, state.would_be = False, None
        _update_requirements(case)
        _set_status(case, act, on_trial=False)
    if not quietly and (before is None or _outline(state) != before):
        codes = list(dict.fromkeys(each.code for each in state.reasons))
        trial: dict[str, Any] = {"would_be": state.would_be.status} if state.would_be else {}
        case.add_event(EventType.ROUTED, status=state.status, reasons=codes, **trial)


def _goes_on_trial(case: Case) -> bool:
    """Lifts the card's requirements, and returns whether they stay lifted."""
    case.state.requirements = trials.lifted(case.assessment.unheld)
    unknown_effects.record_declared(case)
    return trials.goes_on(case)


def _would_be(case: Case, act: Act) -> WouldBe:
    """Routes a copy of a card on trial as any other card is routed."""
    state = case.state.model_copy(deep=True)
    state.requirements = case.assessment.unheld
    copy = replace(case, read_card=lambda: case.card, state=state, events=[], unsaved_history=[])
    _update_requirements(copy)
    _set_status(copy, act, on_trial=False)
    return WouldBe(status=state.status, reasons=state.reasons, approvals=state.requirements.approvals)


def _set_status(case: Case, act: Act, *, on_trial: bool) -> None:
    state, actor = case.state, MOVES[act].actor
    was_granted = state.granted_at is not None
    quorum.recount(case)
    standing_approvals.recheck(case)

    # A pause stops what arrives during it. Other cards keep their place, and are refused at approval and preflight.
    pause = case.pause if actor is Actor.AGENT or state.has_reason("paused") else None
    outside = [*([paused(pause)] if pause else []), *state.requirements.blocks]
    hour_blocks = () if on_trial else case.assessment.hour_blocks
    outside += hour_blocks
    unready = () if on_trial else evidence.faults(case.card, state.requirements.terms, case.now)
    # Stored until the next revision, or a card dated ahead would become ready by waiting.
    state.gaps = distinct_reasons([*state.gaps, *unready])
    lacking = list(_lacking(state))
    conflicting = list(conflicts.reasons(case))
    if outside or conflicting:
        state.void_votes()

    status = _status(case, outside=bool(outside), lacking=bool(lacking), conflicting=bool(conflicting))
    _update_deadlines(case, status)
    changes = (case.assessment.changes_at, case.agent.trial_until if on_trial else None)
    state.route_again_at = min(filter(None, changes), default=None)
    if status in GRANTED:
        state.lost_to_policy = False
    elif was_granted and not conflicting and (state.granted_at is None or state.requirements.missing):
        state.lost_to_policy = bool(state.requirements.blocks or hour_blocks) or not pause
    reasons = [*outside, *lacking, *conflicting, *_own_reasons(case, status), *state.requirements.remarks]
    if on_trial and status is Status.AUTO_CANDIDATE:
        reasons.insert(0, trials.explanation(case))
    case.move(act, status, *reasons, *holds.warnings(case))


def _status(case: Case, *, outside: bool, lacking: bool, conflicting: bool) -> Status:
    state = case.state
    if outside:
        return Status.BLOCKED
    if lacking:
        return Status.NEEDS_EVIDENCE
    if conflicting:
        return Status.BLOCKED
    if case.card.action is None:
        # Invariant: a review or a choice is never granted. A person's answer closes it.
        return Status.REQUIRES_APPROVAL
    if not state.requirements.approvals:
        return Status.AUTO_CANDIDATE
    return Status.APPROVED if quorum.is_met(state) else Status.REQUIRES_APPROVAL


def _update_requirements(case: Case) -> None:
    """Adds what the present matrix, budgets and holds require. Only a revision removes any, so none turns automatic."""
    # The assessment may be older than the last routing of this same case.
    unheld = case.assessment.unheld.combined_with(case.state.requirements)
    case.state.requirements = earlier = budgets.with_overruns(case, unheld)
    if earlier.budgets != unheld.budgets:
        history.look_up_reviewers(case)
    unknown_effects.record_declared(case)
    present_holds = holds.holds(case)
    if any(each.code == "spot_check" for each in present_holds) and HistoryKind.DRAWN not in case.history.earlier:
        case.remember(HistoryKind.DRAWN)
    if present_holds:
        if not case.state.requirements.approvals:
            history.look_up_reviewers(case)
        held, renewed = case.assessment.held.combined_with(earlier), {(each.code, each.rule) for each in present_holds}
        others = [each for each in held.remarks if (each.code, each.rule) not in renewed]
        case.state.requirements = held.model_copy(update={"remarks": (*others, *present_holds)})


def _lacking(state: CardState) -> Iterator[Reason]:
    if missing := state.requirements.missing:
        text = _("The card must also carry: %(names)s.")
        yield with_fields(reason("action_card_incomplete", text, names=", ".join(missing)), missing=missing)
    yield from state.gaps
    for request in state.requests:
        if request.answered_in is None:
            text = _("%(by)s asks for evidence (%(id)s): %(text)s")
            yield reason("evidence_requested", text, by=request.by, id=request.id, text=clipped(request.text, 1000))


def _update_deadlines(case: Case, status: Status) -> None:
    state, terms = case.state, case.state.requirements.terms
    state.expires_at = state.started_at + min(terms.expire_after, case.card.expires_in or terms.expire_after)
    if state.requirements.approvals and not quorum.is_met(state):
        state.drop_grant()
    elif status in GRANTED and state.granted_at is None:
        state.granted_at = case.now
    if state.granted_at:
        life = min([terms.valid_for, *(vote.valid_for for vote in state.votes if vote.valid_for)])
        state.valid_until = min(state.granted_at + life, state.expires_at)
    if status is Status.REQUIRES_APPROVAL:
        deadlines.start_escalation_timers(case, was_waiting=state.status is status)


def _own_reasons(case: Case, status: Status) -> Iterator[Reason]:
    state = case.state
    if status is Status.REQUIRES_APPROVAL:
        yield from quorum.reasons(case)
    elif status is Status.APPROVED:
        unread = _("Covered by a standing approval: nobody was asked to read this card.")
        text = unread if state.covered else _("Approved by %(people)s.")
        yield reason("approved", text, people=listed(state.approvers))
        yield from standing_approvals.citation(case)
    elif status is Status.AUTO_CANDIDATE:
        for rule in state.requirements.auto_rules:
            yield with_fields(
                reason("auto_candidate", _("Rule %(rule)s needs no person for this."), rule=rule), rule=rule
            )


def _outline(state: CardState) -> object:
    """What an agent or a reviewer would notice if it changed."""
    reasons = {
        (each.code, each.rule, each.budget, each.card if each.code in _BLOCK_CODES else None) for each in state.reasons
    }
    needed = [(each.requirement, each.voters) for each in quorum.progress(state)]
    return (
        state.status,
        state.would_be and state.would_be.status,
        reasons,
        needed,
        state.requirements.missing,
        state.expires_at,
        state.valid_until,
    )
