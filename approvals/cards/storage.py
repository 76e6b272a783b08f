"""Turns what `admission` left in a case into rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from django.db import transaction
from django.db.models import Model

from admission.analysis.backtest import Circumstances
from admission.card.lifecycle import Actor
from admission.commands import tick
from admission.policy.requirements import Requirements
from admission.routing import conflicts, quorum, router
from admission.state.card_state import Acceptance, RunResult
from admission.state.case import Case
from approvals.cards import action_blocks, list_columns, search_texts
from approvals.core import events, write_ahead_log
from approvals.db import rows
from approvals.live import wakeups
from approvals.models import Audience, Card, Event, Outcome, Routing
from approvals.models.append_only import Record


@dataclass(frozen=True)
class Before:
    """What is already stored, so that only differences are written."""

    is_new: bool
    was_open: bool
    groups: set[str]
    claims: list[conflicts.Block]
    requirements: Requirements | None

    @classmethod
    def of(cls, card: Card, case: Case) -> Self:
        if not card.state_text:
            return cls(True, True, set(), [], None)
        return cls(
            False, card.is_open, quorum.eligible_groups(case.state), conflicts.blocks_by(case), case.state.requirements
        )


def store(
    batch: rows.Batch, card: Card, case: Case, before: Before, version: int, waits_on: int | None, records: list[Model]
) -> bool:
    """Returns whether a claim of this card ended, which may set others free."""
    state, first_seq = case.state, card.seq + 1
    columns: dict[str, Any] = _columns(case)
    columns |= {"waits_on": waits_on if state.is_open else None, "seq": card.seq + len(case.events)}
    columns |= list_columns.columns(case, columns["state_text"], before.claims)
    if any(each.type == "decided" for each in case.events):
        columns["has_decisions"] = True
    if before.was_open or state.is_open:
        columns["matrix_id"] = version
    changed = [name for name, value in columns.items() if getattr(card, name) != value]
    if not changed:
        return False
    for name, value in columns.items():
        setattr(card, name, value)
    card.state, card.body = state, case.card
    is_news = bool(case.events) or "state_text" in changed
    if is_news:
        card.changed_at = case.now
    if before.is_new:
        batch.insert([card])
    else:
        batch.update(card, [*changed, "changed_at", "content"])

    records = [*_implied_records(card, case, first_seq), *records]
    events.add_with(batch, _events(card, case, first_seq), records, card)
    for record in records:
        batch.insert([record])
    search_texts.keep(batch, card, case, before.requirements, records)
    _store_audience(batch, card, before, quorum.eligible_groups(state))
    if is_news:
        transaction.on_commit(partial(wakeups.announce, str(card.id)), robust=True)
    return _store_claims(batch, card, case, before)


def _columns(case: Case) -> dict[str, Any]:
    state, body = case.state, case.card
    return {
        "state_text": state.model_dump_json(exclude_defaults=True),
        "status": state.status.value,
        "is_open": state.is_open,
        "needs_attention": state.is_open or state.unsettled or state.open_takeover is not None,
        "awaits_acceptance": state.acceptance is Acceptance.PENDING,
        "kind": body.kind.value,
        "run": body.run or "",
        "tool": body.subject.tool,
        "environment": body.environment or "",
        "action": case.action_hash,
        "is_erased": state.erasure is not None,
        "holds_content": state.holds_content,
        "votes": len(state.votes),
        "expires_at": state.valid_until or state.expires_at,
        "admitted_at": state.admission.at if state.admission else None,
        "result": state.outcome.result.value if state.outcome else "",
        "due_at": tick.next_due(case),
    }


def _events(card: Card, case: Case, first_seq: int) -> list[Event]:
    return [
        Event(
            card=card,
            seq=seq,
            type=each.type,
            actor_kind=each.actor.value,
            actor=case.agent.name if each.actor is Actor.AGENT else each.person or "",
            data=each.data,
            at=case.now,
        )
        for seq, each in enumerate(case.events, first_seq)
    ]


def _implied_records(card: Card, case: Case, first_seq: int) -> list[Record]:
    """The records that any transition can give rise to."""
    seqs = {each.type: seq for seq, each in enumerate(case.events, first_seq)}
    records: list[Record] = []
    if seq := seqs.get("outcome_unknown"):
        records.append(Outcome(admission_id=card.id, seq=seq, result=RunResult.UNKNOWN, reported=False, at=case.now))
    if seq := seqs.get(router.ROUTED):
        facts = Circumstances.of(case).model_dump(mode="json", exclude_defaults=True)
        afresh = "submitted" in seqs or "revised" in seqs
        status = case.events[seq - first_seq].data["status"]
        place = {"card": card, "revision": case.state.revision, "content": card.content, "matrix_id": card.matrix_id}
        records.append(Routing(**place, status=status, afresh=afresh, facts=facts, at=case.now))
    return records


def _store_audience(batch: rows.Batch, card: Card, before: Before, groups: set[str]) -> None:
    if gone := before.groups - groups:
        Audience.objects.filter(card=card, group__in=gone).update(current=False)
    batch.insert(
        (Audience(card=card, group=group) for group in sorted(groups - before.groups)),
        on_conflict='ON CONFLICT ("card_id", "group") DO UPDATE SET "current" = TRUE',
    )


def _store_claims(batch: rows.Batch, card: Card, case: Case, before: Before) -> bool:
    held = conflicts.blocks_by(case)
    if held == before.claims:
        return False
    action_blocks.replace(batch, card, before.claims, held)
    if case.state.erasure:
        # An erased card's targets go with its last claim.
        write_ahead_log.note_erasure()
    return bool(before.claims)
