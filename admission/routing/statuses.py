"""Gives an open card its status. The first case of `_status` that applies wins, and the reasons list every cause."""

from collections.abc import Iterator

from admission.base.reasons import Reason, clipped, gettext_noop as _, listed, reason, with_fields
from admission.card.lifecycle import GRANTED, MOVES, Act, Actor, Status
from admission.policy.requirements import distinct_reasons
from admission.routing import (
    budgets,
    conflicts,
    deadlines,
    evidence,
    holds,
    lookups,
    quorum,
    standing_approvals,
    trials,
)
from admission.state.card_state import CardState
from admission.state.case import Case, paused


def update(case: Case, act: Act, *, lifted: bool = False) -> None:
    """Judges the card by its requirements as they stand. If a trial has `lifted` them, hours and evidence go too."""
    state, actor = case.state, MOVES[act].actor
    was_granted = state.granted_at is not None
    quorum.recount(case)
    standing_approvals.recheck(case)

    # A pause stops what arrives during it. Other cards keep their place, and are refused at approval and preflight.
    pause = case.pause if actor is Actor.AGENT or state.has_reason("paused") else None
    outside = [*([paused(pause)] if pause else []), *state.requirements.blocks]
    hour_blocks = () if lifted else case.assessment.hour_blocks
    outside += hour_blocks
    if state.lookups:
        outside += [*lookups.blocks(case, lifted=lifted), *(() if lifted else budgets.blocks_without_facts(case))]
    # Until the facts are in, nobody knows which rules say how old the evidence may be.
    is_unjudged = lifted or lookups.is_unanswered(state)
    unready = () if is_unjudged else evidence.faults(case.card, state.requirements.terms, case.now)
    # Stored until the next revision, or a card dated ahead would become ready by waiting.
    state.gaps = distinct_reasons([*state.gaps, *unready])
    lacking = list(_lacking(state))
    conflicting = list(conflicts.reasons(case))
    lookups.note_other_cards(case)
    if not (outside or lacking or conflicting):
        outside += lookups.wait_for_newer_facts(case)
    if outside or conflicting:
        state.void_votes()
    status = _status(case, outside=bool(outside), lacking=bool(lacking), conflicting=bool(conflicting))
    deadlines.update(case, status)
    changes = (case.assessment.changes_at, case.agent.trial_until if lifted else None)
    state.route_again_at = min(filter(None, changes), default=None)
    if status in GRANTED:
        state.lost_to_policy = False
    elif was_granted and not conflicting and (state.granted_at is None or state.requirements.missing):
        state.lost_to_policy = bool(state.requirements.blocks or hour_blocks) or not pause
    reasons = [*outside, *lacking, *conflicting, *_own_reasons(case, status), *state.requirements.remarks]
    if lifted and status is Status.AUTO_CANDIDATE:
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
        # Invariant: a review, a choice or a question is never granted. A person's answer closes it.
        return Status.REQUIRES_APPROVAL
    if not state.requirements.approvals:
        return Status.AUTO_CANDIDATE
    return Status.APPROVED if quorum.is_met(state) else Status.REQUIRES_APPROVAL


def _lacking(state: CardState) -> Iterator[Reason]:
    if missing := state.requirements.missing:
        text = _("The card must also carry: %(names)s.")
        yield with_fields(reason("action_card_incomplete", text, names=", ".join(missing)), missing=missing)
    yield from state.gaps
    for request in state.requests:
        if request.answered_in is None:
            text = _("%(by)s asks for evidence (%(id)s): %(text)s")
            yield reason("evidence_requested", text, by=request.by, id=request.id, text=clipped(request.text, 1000))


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
