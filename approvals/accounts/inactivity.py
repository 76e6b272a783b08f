"""An identity provider never says that someone has left. So access lapses for those who stop signing in through it."""

from datetime import datetime

from django.conf import settings
from django.utils import timezone

from admission.accounts import sign_in
from approvals.accounts import single_sign_on
from approvals.core import changes, transactions
from approvals.core.sign_in_methods import lapses_at, not_vouched_for_since
from approvals.models import ChannelKind, Delivery, User
from approvals.notify.channels import mail, notices

_AT_ONCE = 50
"""Each stops all other writers for a moment, and the next run is a minute away."""


def tidy() -> None:
    lapse_after = settings.OIDC.lapse_after
    long_ago = timezone.now() - lapse_after
    for person in list(not_vouched_for_since(long_ago)[:_AT_ONCE]):
        with changes.changing():
            # They may have signed in while this waited for the lock.
            if current := not_vouched_for_since(long_ago).filter(pk=person.pk).first():
                single_sign_on.lapse(current)
    for person in not_vouched_for_since(long_ago + sign_in.warning_before_lapse(lapse_after)):
        if end := lapses_at(person):
            _warn(person, end)


def _warn(person: User, end: datetime) -> None:
    """Once at each address. The delivery's body tells one warning from that of a later lapse."""
    warning = {"topic": notices.LAPSING, "body": end.isoformat()}
    addresses = person.receivers.all() if mail.is_set_up() else person.receivers.exclude(kind=ChannelKind.EMAIL)
    unwarned = addresses.exclude(id__in=Delivery.objects.filter(receiver__person=person, **warning).values("receiver"))
    if unwarned.exists():
        with transactions.writing():
            Delivery.objects.bulk_create(Delivery(receiver=each, **warning) for each in unwarned.select_for_update())
