"""One transition, one transaction: lock a card, bring it up to date, let a step of `admission` act, store it all."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.db import connection
from django.db.models import Model, QuerySet
from django.utils import timezone

from admission.base.errors import Conflict, Refusal
from admission.base.reasons import Reason
from admission.commands import erase, tick
from admission.state.card_state import CardState
from admission.state.case import Case
from approvals.cards import facts, queries, storage
from approvals.core import hash_key, pause_files, pauses, policy, standing_approvals, transactions
from approvals.db import locks, rows
from approvals.db.prepared import prepared
from approvals.insights import summaries
from approvals.models import ActionHistory, Card, Content, Revision, StandingApproval, Summary, User


class CardConflict(Conflict):
    """A conflict, with the card as it stood at that moment."""

    def __init__(self, why: Reason, card: Card, **more: object) -> None:
        super().__init__(why)
        self.card, self.more = card, more


class Transition:
    def __init__(self, card: Card, case: Case, in_force: policy.Policy, person: User | None = None) -> None:
        self.card, self.case, self.policy, self.person = card, case, in_force, person
        case.hash_key = hash_key.at(in_force.stamp)
        self.records: list[Model] = []
        self.waits_on: int | None = None
        self.ended_a_claim = False
        self.ended_standing: list[StandingApproval] = []
        self.shown_for: timedelta | None = None
        self.once_stored: Callable[[], None] = lambda: None
        """For what needs the id of an event. It runs in the same transaction."""
        self._before = storage.Before.of(card, case)

    def gather(self, *, routing: bool = False) -> None:
        name = self.person.username if self.person else None
        found = facts.gather(self.case, self.card, self.policy, name, routing=routing)
        self.case.facts, self.waits_on = found.facts, found.waits_on

    def catch_up(self) -> None:
        tick.expire_without_facts(self.case)
        self.gather()
        tick.catch_up(self.case)

    def keep(self, value: dict[str, object]) -> Content:
        content = Content.of(value)
        rows.insert([content])
        return content

    def keep_revision(self, *, is_refresh: bool = False) -> None:
        card, state = self.card, self.case.state
        card.content = self.keep(self.case.card.plain())
        named = {"number": state.revision, "digest": state.digest, "is_refresh": is_refresh, "by": self.person}
        self.records.append(Revision(card=card, content=card.content, at=self.case.now, **named))

    def seq_of(self, event_type: str) -> int:
        """The `seq` that the latest event of this type will have."""
        return self.card.seq + max(at for at, each in enumerate(self.case.events, 1) if each.type == event_type)

    def store_marks(self, by: str = "", reason: str = "") -> None:
        card, now = self.card, self.case.now
        self.ended_standing += standing_approvals.end_for_card(self.case)
        rows.insert(
            [
                ActionHistory(card=card, agent_id=card.agent_id, action=action, kind=kind, by=by, reason=reason, at=now)
                for kind, action in self.case.marks
            ]
        )
        self.case.marks.clear()

    def store(self) -> None:
        self.store_marks()
        erase.drop_needless_targets(self.case)
        with rows.Batch() as batch:
            self.ended_a_claim = storage.store(
                batch, self.card, self.case, self._before, self.policy.version, self.waits_on, self.records
            )
            summaries.keep(batch, self.card, self.case, self.shown_for, is_new=self._before.is_new)
        self.once_stored()


def new_digest() -> str:
    return secrets.token_hex(16)


@contextmanager
def transition(
    card_id: UUID, person: User | None = None, *, admitting: bool = False, as_stored: bool = False
) -> Iterator[Transition]:
    """What time did to the card, and what a refused step recorded, is stored before the refusal is raised."""
    refusal = None
    pauses.store_waiting()
    with transactions.writing(checks_key=False):
        step = _begin(card_id, person, admitting=admitting)
        if not as_stored:
            step.catch_up()
        try:
            yield step
        except Refusal as refused:
            refusal = refused
        step.store()
        if admitting:
            pause_files.refuse_if_any()
    # The step is committed, so its caller must get its answer.
    with transactions.checked_by(None):
        for ended in step.ended_standing:
            standing_approvals.recall(ended)
    if isinstance(refusal, Conflict):
        raise CardConflict(refusal.reason, step.card)
    if refusal:
        raise refusal


def _begin(card_id: UUID, person: User | None, *, admitting: bool) -> Transition:
    if connection.vendor == "postgresql":
        # On its own: a locking read that had to wait would join the new row to the old revision's content.
        _lock(card_id)
    if not (found := _with_summary(card_id)):
        raise Card.DoesNotExist
    card, in_force = found[0], policy.in_force()
    if summary := getattr(card, "summary", None):
        # Django links the two both ways. That cycle would keep the parsed body until the next full collection.
        Summary.card.field.delete_cached_value(summary)
    state = CardState.model_validate_json(card.state_text)
    case = Case(card.body, state, card.agent.facts, in_force.matrix, timezone.now())
    if admitting and state.is_open:
        if case.assessment.held.writing or any(each.standing_for for each in case.assessment.held.approvals):
            locks.acquire(locks.Scope.ACTION, card.action)
        if case.assessment.limits:
            locks.acquire(locks.Scope.AGENT, card.agent_id)
        # An approval may have run out during the wait for those.
        case.now = timezone.now()
    return Transition(card, case, in_force, person)


@prepared
def _lock(card_id: UUID) -> QuerySet[Card, UUID]:
    return Card.objects.select_for_update(no_key=True).filter(id=card_id).values_list("id", flat=True)


@prepared
def _with_summary(card_id: UUID) -> QuerySet[Card]:
    return queries.with_content().select_related("summary").filter(id=card_id)
