"""Queries for the cards that are related to one card. Each reads a bounded range, and filters it for the viewer."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet

from admission.card.lifecycle import Status, Verdict
from approvals.cards import queries
from approvals.models import ActionBlock, ActionHistory, Card, Decision, User

LOOK_BACK = 50
_MOST_APPROVED_BYTES = 1_000_000
_SHOWN_VERDICTS = (
    Verdict.APPROVE,
    Verdict.REJECT,
    Verdict.REQUEST_EVIDENCE,
    Verdict.TAKE_OVER,
    Verdict.FINISH_TAKEOVER,
    Verdict.STOP,
    Verdict.REJECT_RESULT,
    Verdict.FEEDBACK,
)


def of_run(card: Card, viewer: User) -> list[Card]:
    """Lists the latest cards of the same run, oldest first."""
    return _latest(viewer, Card.objects.filter(agent=card.agent_id, run=card.run))[::-1] if card.run else []


def with_same_tool(card: Card, viewer: User) -> list[Card]:
    """Lists this agent's latest other cards for the tool, newest first."""
    return _latest(viewer, Card.objects.filter(agent=card.agent_id, tool=card.tool).exclude(pk=card.pk))


def decisions_on_same_action(card: Card, viewer: User, recent: Iterable[Card]) -> list[Decision]:
    """Lists the decisions on the `recent` cards, on this agent's runs and on any agent's refusals, newest first."""
    entries = ActionHistory.objects.filter(action=card.action).order_by("-at")
    history = set(entries.values_list("card", "at")[:LOOK_BACK])
    runs = Card.objects.filter(agent=card.agent_id, action=card.action, admitted_at__isnull=False)
    ids = {each.id for each in recent if each.action == card.action} | {card_id for card_id, _at in history}
    ids.update(runs.order_by("-admitted_at").values_list("id", flat=True)[:LOOK_BACK])
    others = _visible(viewer).filter(has_decisions=True).in_bulk(ids - {card.id})
    # A card may have held another action when it was decided.
    digests = {each.state.digest for each in others.values() if each.action == card.action}
    latest = Decision.objects.filter(card__in=others, verdict__in=_SHOWN_VERDICTS).select_related("by").order_by("-at")
    same = [each for each in latest[:LOOK_BACK] if each.digest in digests or (each.card_id, each.at) in history]
    for each in same:
        each.card = others[each.card_id]
    return same


def blocked_by(card_ids: list[UUID], viewer: User) -> dict[UUID, list[Card]]:
    """Maps each of these cards to the open cards that wait for it to be settled."""
    card_of_block = dict(ActionBlock.objects.filter(card__in=card_ids).values_list("id", "card"))
    blocked = defaultdict(list)
    for card in _visible(viewer).filter(waits_on__in=card_of_block):
        blocked[card_of_block[card.waits_on or 0]].append(card)
    return blocked


def approved_and_not_run(card: Card) -> tuple[list[Card], bool]:
    """Lists the latest other cards that people approved and that may still run, whoever may see them.

    Also returns whether there are more.
    """
    # A card with a decision has no inbox key, which lets the index pass over the undecided ones.
    approved = Card.objects.filter(needs_attention=True, inbox_key="", status=Status.APPROVED).exclude(id=card.id)
    return queries.first_that_fit(approved.order_by("-created_at"), LOOK_BACK, _MOST_APPROVED_BYTES)


def _visible(viewer: User) -> QuerySet[Card]:
    return queries.for_list(queries.visible_to(viewer))


def _latest(viewer: User, among: QuerySet[Card]) -> list[Card]:
    # The limit comes before the visibility check, or a reviewer who may see few cards would read through them all.
    ids = among.order_by("-created_at").values("id")[:LOOK_BACK]
    return list(_visible(viewer).filter(id__in=ids).order_by("-created_at"))
