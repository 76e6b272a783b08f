"""What an admin does about messages that did not arrive."""

from django.db.models import QuerySet

from approvals.models import Author, Delivery, DeliveryStatus
from approvals.services import changes, delivery, locks


def send_again(author: Author, deliveries: QuerySet[Delivery]) -> int:
    with locks.writing():
        if count := delivery.send_again(deliveries.filter(receiver__is_active=True)):
            changes.record("deliveries_repeated", author, count=count)
        return count


def dismiss(author: Author, deliveries: QuerySet[Delivery]) -> int:
    """They stay in the log, and no banner asks for attention to them."""
    with locks.writing():
        if count := deliveries.filter(status=DeliveryStatus.FAILED).update(status=DeliveryStatus.DROPPED):
            changes.record("deliveries_dismissed", author, count=count)
        return count
