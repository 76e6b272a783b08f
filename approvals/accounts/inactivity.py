"""Ends the access of people who stop signing in through the identity provider, which never reports who has left."""

from datetime import datetime

from django.conf import settings
from django.utils import timezone

from admission.accounts import sign_in
from approvals.accounts import single_sign_on
from approvals.core import changes, transactions
from approvals.core.sign_in_methods import lapses_at, not_vouched_for_since
from approvals.models import ChannelKind, Delivery, User
from approvals.notify.channels import mail, notices

_BATCH_SIZE = 50
"""The most lapses in one run. Each stops all other writers for a moment, and the next run is a minute away."""


def tidy() -> None:
    """Lapses the accounts that are overdue, and warns the people whose access will lapse soon."""
    lapse_after = settings.OIDC.lapse_after
    cutoff = timezone.now() - lapse_after
    for person in list(not_vouched_for_since(cutoff)[:_BATCH_SIZE]):
        with changes.changing():
            # They may have signed in while this waited for the lock.
            if current := not_vouched_for_since(cutoff).filter(pk=person.pk).first():
                single_sign_on.lapse(current)
    for person in not_vouched_for_since(cutoff + sign_in.warning_before_lapse(lapse_after)):
        if end := lapses_at(person):
            _warn(person, end)


def _warn(person: User, end: datetime) -> None:
    """Queues one warning for each address. Its body is the date, so that a later lapse gets a warning of its own."""
    warning = {"topic": notices.LAPSING, "body": end.isoformat()}
    addresses = person.receivers.all() if mail.is_set_up() else person.receivers.exclude(kind=ChannelKind.EMAIL)
    unwarned = addresses.exclude(id__in=Delivery.objects.filter(receiver__person=person, **warning).values("receiver"))
    if unwarned.exists():
        with transactions.writing():
            Delivery.objects.bulk_create(Delivery(receiver=each, **warning) for each in unwarned.select_for_update())
