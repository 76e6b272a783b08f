"""Cards, and who may see them."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from admission.roles import Right
from approvals.models import Agent, Audience, Card, Claim, User


def whole() -> QuerySet[Card]:
    """With all that `Card.body` and `Agent.facts` read."""
    return Card.objects.select_related("content", "agent__owner")


def of_agent(agent: Agent) -> QuerySet[Card]:
    return whole().filter(agent=agent)


def visible_to(user: User) -> QuerySet[Card]:
    """Admins and auditors see every card, and others those that are or were routed to their groups."""
    return whole() if Right.READ_ALL in user.rights else whole().filter(Exists(_audiences(user)))


def routed_to(user: User) -> QuerySet[Card]:
    """The cards for which this person is eligible now."""
    return whole().filter(Exists(_audiences(user).filter(current=True)))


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
