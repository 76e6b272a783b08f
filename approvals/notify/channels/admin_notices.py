"""The notices that every admin gets, whatever their groups. Nobody can turn them off."""

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone

from admission.routing import audience
from admission.routing.audience import AdminTopic
from approvals.models import Agent, Delivery, Event, Receiver
from approvals.notify.outbox import with_recipients

_TOPICS = frozenset(AdminTopic)


def address(events: Sequence[Event], receivers: Sequence[Receiver]) -> list[Delivery]:
    if not (notable := [each for each in events if each.type in _TOPICS]):
        return []
    admins = _of_admins(receivers)
    return [
        Delivery(receiver=receiver, event=each, topic=each.type, body=audience.admin_key(each.type, each.data))
        for each in notable
        for receiver in admins
    ]


def still_apply(receiver: Receiver, offered: Sequence[Delivery]) -> list[Delivery]:
    """Returns those of the deliveries that are such notices, and that this receiver should still get."""
    notices = [each for each in offered if each.topic in _TOPICS and each.event and _is_still_true(each.event)]
    return notices if notices and _of_admins([receiver]) else []


def _of_admins(receivers: Sequence[Receiver]) -> list[Receiver]:
    return [receiver for receiver, recipient in with_recipients(receivers) if recipient.is_admin]


def _is_still_true(event: Event) -> bool:
    """A trial may since have ended, or have been given another end."""
    if event.type != AdminTopic.TRIAL_ENDING:
        return True
    until = datetime.fromisoformat(event.data["until"])
    return until > timezone.now() and Agent.objects.filter(trial_until=until).exists()
