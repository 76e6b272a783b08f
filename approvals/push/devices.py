"""Turns push on and off for a browser.

A device outlasts a sign-in that merely runs out, or notices would stop unseen. It ends with one that somebody ends.
"""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from admission.base.errors import invalid
from approvals.core import changes, transactions
from approvals.models import ChannelKind, Delivery, Device, Receiver, User, sealed
from approvals.models.accounts import NAME_LENGTH, hash_secret
from approvals.notify import receivers
from approvals.notify.channels.base import NotSent
from approvals.notify.channels.notices import TEST
from approvals.push import vapid
from approvals.push.subscriptions import Subscription

MOST_PER_PERSON = 10
SESSION_KEY = "secondkey_browser"
"""A session names its browser under this key, so that ending it from elsewhere ends that browser's push."""


def every() -> QuerySet[Receiver]:
    return Receiver.objects.filter(kind=ChannelKind.PUSH)


def of(person: User) -> QuerySet[Receiver]:
    return every().filter(person=person)


def in_browser(browser: str) -> QuerySet[Receiver]:
    return every().filter(device__browser=browser)


def turn_on(person: User, browser: str, label: str, subscription: Subscription) -> None:
    """Replaces whatever this browser had, and sends a test so that the person sees it work."""
    try:
        subscription.check()
    except NotSent as refusal:
        raise invalid(detail=str(refusal)) from None
    endpoint, name = hash_secret(subscription.endpoint), f"{person.username[:60]} · {label}"[:NAME_LENGTH]
    with transactions.writing(changes_policy=True):
        earlier = in_browser(browser) | every().filter(device__endpoint=endpoint)
        own = earlier.filter(person=person).first()
        receivers.drop(person, earlier)
        if of(person).count() >= MOST_PER_PERSON:
            raise invalid(detail=_("You have %d devices, which is the limit. Remove one first.") % MOST_PER_PERSON)
        receiver = Receiver.objects.create(
            kind=ChannelKind.PUSH,
            name=name,
            person=person,
            sealed_address=sealed.seal(subscription.text),
            topics=own.topics if own else receivers.topics_for(person),
        )
        Device.objects.create(receiver=receiver, browser=browser, endpoint=endpoint)
        Delivery.objects.create(receiver=receiver, topic=TEST)
        changes.record("receiver_added", person, name=name)


def drop_all(person: User, but: str = "") -> None:
    """For a person whose sign-ins all end. `but` names a browser that stays signed in."""
    receivers.drop(None, of(person).exclude(device__browser=but))


def drop_if_key_is_lost(old_secret_key: str | None) -> bool:
    """No subscription works without the key that it was made for. Returns whether any device was dropped."""
    if not (vapid.delete_if_lost(old_secret_key) and every().exists()):
        return False
    receivers.drop(None, every())
    return True
