"""What lies around a card. Each query reads a bounded stretch of an index, and keeps what the viewer may see."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet

from admission.card.lifecycle import Verdict
from approvals.cards import queries
from approvals.models import ActionBlock, ActionHistory, Card, Decision, User

LOOK_BACK = 50
_JUDGEMENTS = (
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
    """The latest of the run, oldest first."""
    return _latest(viewer, Card.objects.filter(agent=card.agent_id, run=card.run))[::-1] if card.run else []


def with_same_tool(card: Card, viewer: User) -> list[Card]:
    """This agent's latest other cards, newest first."""
    return _latest(viewer, Card.objects.filter(agent=card.agent_id, tool=card.tool).exclude(pk=card.pk))


def decisions_on_same_action(card: Card, viewer: User, recent: Iterable[Card]) -> list[Decision]:
    """Newest first: on the `recent` cards, on this agent's runs of it, and where it was refused to any agent."""
    marks = set(ActionHistory.objects.filter(action=card.action).order_by("-at").values_list("card", "at")[:LOOK_BACK])
    runs = Card.objects.filter(agent=card.agent_id, action=card.action, admitted_at__isnull=False)
    ids = {each.id for each in recent if each.action == card.action} | {card_id for card_id, _at in marks}
    ids.update(runs.order_by("-admitted_at").values_list("id", flat=True)[:LOOK_BACK])
    others = _visible(viewer).filter(has_decisions=True).in_bulk(ids - {card.id})
    # A card may have held another action when it was decided.
    digests = {each.state.digest for each in others.values() if each.action == card.action}
    found = Decision.objects.filter(card__in=others, verdict__in=_JUDGEMENTS).select_related("by").order_by("-at")
    kept = [each for each in found[:LOOK_BACK] if each.digest in digests or (each.card_id, each.at) in marks]
    for each in kept:
        each.card = others[each.card_id]
    return kept


def blocked_by(holders: Iterable[Card], viewer: User) -> dict[UUID, list[Card]]:
    """The open cards that wait for each of these to be settled."""
    holder_of = dict(ActionBlock.objects.filter(card__in=[each.id for each in holders]).values_list("id", "card"))
    found = defaultdict(list)
    for card in _visible(viewer).filter(waits_on__in=holder_of):
        found[holder_of[card.waits_on or 0]].append(card)
    return found


def _visible(viewer: User) -> QuerySet[Card]:
    return queries.for_list(queries.visible_to(viewer))


def _latest(viewer: User, among: QuerySet[Card]) -> list[Card]:
    # Cut before asking who may see them, or a reviewer who may see few would read through them all.
    ids = among.order_by("-created_at").values("id")[:LOOK_BACK]
    return list(_visible(viewer).filter(id__in=ids).order_by("-created_at"))
