"""Lets an admin send deliveries again, or dismiss those that were given up."""

from uuid import UUID

from django.db.models import QuerySet

from admission.base.errors import Conflict
from admission.base.reasons import gettext_noop as _, reason
from approvals.core import changes, transactions
from approvals.models import Author, Delivery, DeliveryStatus
from approvals.notify import delivery, outbox
from approvals.notify.channels.registry import CHANNELS


def send_again(author: Author, deliveries: QuerySet[Delivery]) -> int:
    with transactions.writing():
        if count := delivery.make_due(deliveries.filter(receiver__is_active=True)):
            changes.record("deliveries_repeated", author, count=count)
        return count


def send_one_again(author: Author, delivery_id: UUID) -> int:
    """One that was delivered is repeated in a row of its own, so that the log keeps when and how it was sent."""
    with transactions.writing():
        matching = Delivery.objects.filter(id=delivery_id, receiver__is_active=True)
        if (chosen := matching.select_for_update(of=["self"]).first()) is None:
            return 0
        if chosen.status == DeliveryStatus.SENT:
            same = {"receiver": chosen.receiver, "repeats": chosen.message_id}
            copied = {"event": chosen.event, "topic": chosen.topic, "body": chosen.body}
            # A copy that still waits serves a second request too.
            chosen = outbox.waiting().filter(**same).first() or Delivery.objects.create(**same, **copied)
        if not CHANNELS[chosen.receiver.kind].is_current(chosen):
            text = _("This notice is out of date, or its receiver is away or no longer wants it. It is not sent again.")
            raise Conflict(reason("out_of_date", text))
        return send_again(author, Delivery.objects.filter(id=chosen.id))


def dismiss(author: Author, deliveries: QuerySet[Delivery]) -> int:
    """Ends the banner about deliveries that were given up. They stay in the log."""
    with transactions.writing():
        if count := deliveries.filter(status=DeliveryStatus.FAILED).update(status=DeliveryStatus.DROPPED):
            changes.record("deliveries_dismissed", author, count=count)
        return count
