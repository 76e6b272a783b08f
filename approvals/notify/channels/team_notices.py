"""The notices of a mention and of a hand-over.

They have no event, since agents and webhooks read a card's events. A delivery names the card and the colleague, and
never holds the comment, which would outlive an erasure there.
"""

from collections.abc import Sequence, Set
from uuid import UUID

from django.utils import timezone

from admission import teamwork
from admission.routing.audience import Recipient, TeamTopic
from approvals.display.wording.notices import TeamItem
from approvals.models import Audience, Card, CardClaim, Delivery, Receiver, User
from approvals.notify.outbox import with_recipients

_TOPICS = frozenset(TeamTopic)


def queue(topic: TeamTopic, card_id: UUID, by: User, people: Set[str]) -> None:
    """Queues a notice for each of these people's own addresses. Call it in the transaction that causes it."""
    receivers = Receiver.objects.filter(person__username__in=people, is_active=True)
    body = f"{card_id} {by.username}"
    Delivery.objects.bulk_create(Delivery(receiver=each, topic=topic, body=body) for each in receivers)


def still_apply(receiver: Receiver, offered: Sequence[Delivery]) -> dict[Delivery, TeamItem]:
    """Returns those of the deliveries that are such notices, and that this receiver should still get."""
    named = {each: each.body.split(" ", 1) for each in offered if each.topic in _TOPICS}
    if not (named and (present := with_recipients([receiver]))):
        return {}
    cards = _visible_to(present[0][1], {UUID(card_id) for card_id, _by in named.values()})
    claims = CardClaim.objects.filter(card__in=list(cards), holder=receiver.person_id, until__gt=timezone.now())
    held = {each for each in claims.values_list("card_id", flat=True) if teamwork.waits_for_people(cards[each].state)}
    return {
        delivery: TeamItem(TeamTopic(delivery.topic), card, by)
        for delivery, (card_id, by) in named.items()
        if (card := cards.get(UUID(card_id))) and (delivery.topic == TeamTopic.MENTIONED or card.id in held)
    }


def _visible_to(recipient: Recipient, card_ids: Set[UUID]) -> dict[UUID, Card]:
    cards = Card.objects.filter(is_erased=False).select_related("agent")
    if not recipient.reads_all:
        cards = cards.filter(
            id__in=Audience.objects.filter(card__in=card_ids, group__in=recipient.groups).values("card")
        )
    return cards.in_bulk(card_ids)
