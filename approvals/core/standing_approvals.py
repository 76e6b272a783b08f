"""Stores, spends and ends standing approvals, inside the transaction of whatever does so."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import F, QuerySet
from django.utils import timezone

from admission.card.facts import Facts
from admission.card.lifecycle import Status
from admission.routing import standing_approvals
from admission.routing.standing_approvals import Ending
from admission.state.case import Case
from approvals.core import events, memberships, policy, transactions
from approvals.db import locks
from approvals.models import Card, Event, StandingApproval, User


def keep(card: Card, case: Case, version: int) -> None:
    if given := case.given:
        StandingApproval.objects.create(
            id=given.id,
            card=card,
            agent_id=card.agent_id,
            action=case.action_hash,
            matrix_id=version,
            terms=given.model_dump_json(exclude_defaults=True),
            until=given.until,
            uses=given.uses,
        )


def spend(case: Case) -> list[StandingApproval]:
    """The caller holds the action's lock. Returns the standing approval if this was its last use."""
    row = StandingApproval.objects.filter(id=case.state.standing)
    row.update(used=F("used") + 1)
    return [end(each, Ending.USED_UP, case.now) for each in row.filter(used=F("uses"))]


def end_for_card(case: Case) -> list[StandingApproval]:
    ended = []
    for action, ending in sorted(standing_approvals.ended_by_card(case).items()):
        if in_force(case.now).filter(action=action).exists():
            # So that no preflight which missed this is still running when it returns.
            locks.acquire(locks.Scope.ACTION, action)
            ended += [end(each, ending, case.now) for each in in_force(case.now).filter(action=action)]
    return ended


def end_given_on(card: Card, now: datetime) -> list[StandingApproval]:
    """Nobody could see any longer what they approve."""
    given = in_force(now).filter(card=card)
    for action in sorted(set(given.values_list("action", flat=True))):
        locks.acquire(locks.Scope.ACTION, action)
    return [end(each, Ending.ERASED, now) for each in given]


def end_for_change() -> None:
    """After any change to the installation. One that has ended stays so, even if the change is undone."""
    now = timezone.now()
    if found := list(in_force(now).select_related("agent__owner", "card")):
        present = policy.in_force()
        known = Facts(present.pauses, memberships.members(set(), {each.facts.by for each in found}))
        for each in found:
            same = each.matrix_id == present.version
            if ending := standing_approvals.ended_by_change(
                each.facts, each.agent.facts, each.card.environment, known, same_matrix=same
            ):
                recall(end(each, ending, now))


def end(row: StandingApproval, ending: Ending, now: datetime, by: User | None = None) -> StandingApproval:
    row.ended_at, row.ending = now, ending
    row.save(update_fields=["ended_at", "ending"])
    events.note("standing_ended", now, by, standing=row.id, card=str(row.card_id), ending=ending)
    return row


def recall(row: StandingApproval) -> None:
    """Makes the unspent cards due, so that they show it soon. Their preflights would be refused in any case.

    Not while another card is locked.
    """
    unspent = Card.objects.filter(agent_id=row.agent_id, action=row.action, is_open=True, status=Status.APPROVED)
    for card_id in list(unspent.values_list("id", flat=True)):
        with transactions.writing():
            unspent.filter(id=card_id).update(due_at=timezone.now())


def in_force(now: datetime) -> QuerySet[StandingApproval]:
    return StandingApproval.objects.filter(ended_at=None, until__gt=now).order_by("until", "id")


def endings(ids: Collection[str]) -> list[Event]:
    return list(Event.objects.filter(card=None, type="standing_ended", data__standing__in=ids)) if ids else []
