"""Sends notices to the browsers' push services (RFC 8030)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

from approvals.display.wording.notices import Notice
from approvals.models import Delivery, Receiver
from approvals.notify.channels import notices
from approvals.notify.channels.base import Channel, Message, NotSent, Unsubscribed
from approvals.push import payload, vapid
from approvals.push.subscriptions import Subscription

_KEPT_FOR = timedelta(days=1)
"""How long a push service keeps a message for a device that is offline."""
_DEAD = (404, 410)


def _send(key: EllipticCurvePrivateKey, address: str, notice: Notice) -> str:
    from approvals.notify import posts

    subscription = Subscription.from_text(address)
    headers = {
        "Authorization": vapid.authorization(key, subscription.origin),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(int(_KEPT_FOR.total_seconds())),
        # A sleeping phone may hold back anything less, and every card has a deadline.
        "Urgency": "high",
    }
    body = subscription.encrypt(payload.of(notice))
    answer = posts.post(subscription.endpoint, body, headers, reachable=subscription.reachable)
    detail = f"HTTP {answer.status}"
    if answer.status in _DEAD:
        raise Unsubscribed(detail)
    if not 200 <= answer.status < 300:
        raise NotSent(detail, answer.retry_after)
    return detail


def _signing_with(key: Callable[[], EllipticCurvePrivateKey]) -> Channel:
    return notices.channel(lambda address, notice, _targets: _send(key(), address, notice))


def _compose(receiver: Receiver, offered: Sequence[Delivery]) -> Message | None:
    """Reads the key now, since sending must not use the database."""
    key = vapid.private_key()
    return _signing_with(lambda: key).compose(receiver, offered)


CHANNEL = replace(_signing_with(vapid.private_key), compose=_compose)
