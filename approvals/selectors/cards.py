"""Cards, and who may see them."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, Func, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from admission.accounts.roles import Right
from approvals.models import Agent, Audience, Card, Claim, User
from approvals.models.prepared import prepared


def whole() -> QuerySet[Card]:
    """With all that `Card.body` and `Agent.facts` read."""
    return Card.objects.select_related("content", "agent__owner")


def listed(among: QuerySet[Card]) -> QuerySet[Card]:
    """For a list, which shows each card's `gist`. However large the cards are, it reads little of each."""
    light = among.select_related(None).select_related("agent").defer("state_text", "short_state_text")
    return light.annotate(listed_state_text=Coalesce("short_state_text", "state_text"))


def of_agent(agent: Agent) -> QuerySet[Card]:
    return whole().filter(agent=agent)


def one_of_agent(agent: Agent, card_id: UUID) -> Card:
    for card in _of_agent(agent.id, card_id):
        card.agent = agent
        return card
    raise Card.DoesNotExist


def require_own(agent: Agent, card_id: UUID) -> None:
    if _agent_of(card_id) != [agent.id]:
        raise Card.DoesNotExist


def with_key(agent: Agent, key: str) -> Card | None:
    return next((one_of_agent(agent, card_id) for card_id in ids_with_key(agent.id, key)), None)


@prepared
def ids_with_key(agent_id: int, key: str) -> QuerySet[Card, UUID]:
    """On its own. With a join or an order, SQLite would read through all of the agent's cards."""
    return Card.objects.filter(agent_id=agent_id, key=key).values_list("id", flat=True)


def open_of_agent(agent_id: int) -> QuerySet[Card]:
    """By a subquery, or SQLite would find the newest by walking through the closed ones too."""
    return whole().filter(id__in=_open(agent_id).values("id"))


def _open(agent_id: int) -> QuerySet[Card]:
    return Card.objects.filter(agent_id=agent_id, is_open=True)


@prepared
def open_count(agent_id: int) -> QuerySet[Card, int]:
    return _open(agent_id).values_list(Func(1, function="COUNT"), flat=True)


@prepared
def _of_agent(agent_id: int, card_id: UUID) -> QuerySet[Card]:
    return Card.objects.select_related("content").filter(agent_id=agent_id, id=card_id)


@prepared
def _agent_of(card_id: UUID) -> QuerySet[Card, int]:
    return Card.objects.filter(id=card_id).values_list("agent_id", flat=True)


def visible_to(user: User) -> QuerySet[Card]:
    """Admins and auditors see every card, and others those that are or were routed to their groups."""
    return whole() if Right.READ_ALL in user.rights else whole().filter(Exists(_audiences(user)))


def timer_due(now: datetime) -> Q:
    return Q(due_at__lte=now)


def unblocked() -> Q:
    """The claim that the card waited on has ended."""
    return Q(~Exists(Claim.objects.filter(id=OuterRef("waits_on"))), waits_on__isnull=False)


def is_due(card: Card, now: datetime) -> bool:
    if card.due_at and card.due_at <= now:
        return True
    return card.waits_on is not None and not Claim.objects.filter(id=card.waits_on).exists()


def _audiences(user: User) -> QuerySet[Audience]:
    return Audience.objects.filter(card=OuterRef("pk"), group__in=user.deciding_groups.values("name"))
