"""The part that email and chat share. It chooses who gets which notice, and turns a burst into one digest."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone, translation

from admission.routing import audience
from admission.routing.audience import Topic
from approvals.core import policy
from approvals.core.sign_in_methods import lapses_at
from approvals.display.wording import notices as wording
from approvals.display.wording.times import zone_named
from approvals.models import Card, Delivery, DeliveryStatus, Event, Receiver
from approvals.notify import time_limit
from approvals.notify.channels import admin_notices, team_notices
from approvals.notify.channels.base import Channel, Message
from approvals.notify.channels.chat_targets import Targets
from approvals.notify.outbox import with_recipients

TEST = "test"
LAPSING = "lapsing"
"""Warns a person that their access is about to lapse. Nobody can turn it off."""
_RESTS = (timedelta(seconds=15), timedelta(seconds=45), timedelta(minutes=2))
_MOST_IN_A_DIGEST = 2000

Send = Callable[[str, wording.Notice, Targets], str]
"""Sends a notice to an address, and answers as `Message.send` does."""


def channel(send: Send, is_set_up: Callable[[], bool] = lambda: True) -> Channel:
    """Builds a channel for notices. While it is not set up, it queues nothing and drops what waited."""
    return Channel(
        address=lambda events, receivers: _address(events, receivers) if is_set_up() else [],
        compose=lambda receiver, offered: _compose(send, receiver, offered) if is_set_up() else None,
        is_current=lambda delivery: is_set_up() and _is_current(delivery),
        most_at_once=_MOST_IN_A_DIGEST,
        rests=_RESTS,
    )


def _address(events: Sequence[Event], receivers: Sequence[Receiver]) -> list[Delivery]:
    deliveries = admin_notices.address(events, receivers)
    if not (notable := [each for each in events if audience.topics_of(each.type, each.data)]):
        return deliveries
    cards, present, now = _cards(notable), with_recipients(receivers), timezone.now()
    for event in notable:
        card, topics = cards[event.card_id], audience.topics_of(event.type, event.data)
        for receiver, recipient in present:
            for topic in topics:
                if topic in receiver.topics and audience.concerns(topic, event.data, card.state, recipient, now):
                    key = audience.deduplication_key(topic, card.state, card.action)
                    urgent = card.is_open and card.state.requirements.urgent
                    deliveries.append(Delivery(receiver=receiver, event=event, topic=topic, body=key, is_urgent=urgent))
                    break
    return deliveries


def _compose(send: Send, receiver: Receiver, offered: Sequence[Delivery]) -> Message | None:
    tests, current = [each for each in offered if each.topic == TEST], _worth_sending(receiver, offered)
    warnings = [each for each in offered if _is_due_warning(receiver, each)]
    for_admins = _without_duplicates(receiver, admin_notices.still_apply(receiver, offered))
    told = team_notices.still_apply(receiver, offered)
    if not (tests or warnings or current or for_admins or told):
        return None
    items: dict[UUID, wording.Item] = {}
    for delivery, card in current:
        items.setdefault(card.id, (Topic(delivery.topic), card))
    person = receiver.person
    language, zone = (person.language, person.time_zone) if person else ("", "")
    with translation.override(language or settings.LANGUAGE_CODE), timezone.override(zone_named(zone)):
        end = datetime.fromisoformat(warnings[0].body) if warnings else None
        news = wording.for_admins([each.event for each in for_admins if each.event])
        matrix = policy.in_force().matrix
        notice = wording.notice(
            list(items.values()),
            matrix,
            is_test=bool(tests),
            lapses_at=end,
            for_admins=news,
            from_colleagues=list(told.values()),
        )
    address = person.email if person and not receiver.sealed_address else receiver.address
    carried = [*tests, *warnings, *for_admins, *told, *(delivery for delivery, _card in current)]
    targets = Targets(offered[0].reached)
    sending = partial(send, address, notice, targets)
    return Message(carried, lambda: time_limit.send_in_time(sending), lambda: targets.reached)


def _is_current(delivery: Delivery) -> bool:
    receiver = delivery.receiver
    if delivery.topic == TEST or _is_due_warning(receiver, delivery) or _worth_sending(receiver, [delivery]):
        return True
    if team_notices.still_apply(receiver, [delivery]):
        return True
    return bool(_without_duplicates(receiver, admin_notices.still_apply(receiver, [delivery])))


def _is_due_warning(receiver: Receiver, delivery: Delivery) -> bool:
    """Returns whether this is a warning of a lapse that still applies. A sign-in since then has moved the lapse."""
    person = receiver.person
    if delivery.topic != LAPSING or not (person and person.is_active):
        return False
    return lapses_at(person) == datetime.fromisoformat(delivery.body)


def _worth_sending(receiver: Receiver, offered: Sequence[Delivery]) -> list[tuple[Delivery, Card]]:
    """Returns the deliveries that still apply as people and cards are now, with the most important topic first."""
    present, now = with_recipients([receiver]), timezone.now()
    wanted = [(each, each.event) for topic in Topic for each in offered if each.event and each.topic == topic]
    if not (present and wanted):
        return []
    cards, recipient, current = _cards([event for _delivery, event in wanted]), present[0][1], {}
    for delivery, event in wanted:
        card, topic = cards[event.card_id], Topic(delivery.topic)
        if topic in receiver.topics and audience.concerns(topic, event.data, card.state, recipient, now):
            current[delivery] = card
    return [(each, current[each]) for each in _without_duplicates(receiver, list(current))]


def _without_duplicates(receiver: Receiver, offered: Sequence[Delivery]) -> list[Delivery]:
    """Drops each delivery whose key was sent lately, or is that of an earlier one of these."""
    if not offered:
        return []
    now, kept = timezone.now(), []
    # What some targets have counts as sent, unless it is what the others are about to get.
    partly_sent = ~Q(reached="") & ~Q(reached=offered[0].reached)
    was_sent = Q(status=DeliveryStatus.SENT) | partly_sent
    lately = receiver.deliveries.filter(was_sent, queued_at__gt=now - audience.DEDUPLICATION_PERIOD)
    earlier = lately.filter(body__in={each.body for each in offered if each.body}).values_list("body", "queued_at")
    sent = {key for key, at in earlier if audience.is_duplicate(key, now - at)}
    for each in offered:
        if not each.body or each.body not in sent or each.repeats:
            sent.add(each.body)
            kept.append(each)
    return kept


def _cards(events: Sequence[Event]) -> dict[UUID | None, Card]:
    """Reads the events' cards without what the agents wrote, which no notice needs."""
    return Card.objects.select_related("agent").in_bulk({each.card_id for each in events})
