"""Admins' changes to webhooks. None waits for a second admin: a webhook only informs, and grants no right."""

import secrets
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from admission.base.errors import Conflict, invalid
from admission.base.reasons import gettext_noop, reason
from approvals.core import changes, transactions
from approvals.db import locks
from approvals.models import Agent, Author, ChannelKind, Delivery, Receiver
from approvals.models.sealed import seal
from approvals.notify import addresses, delivery, outbox
from approvals.notify.channels.base import NotSent
from approvals.notify.channels.webhook import test_delivery

MOST = 100
OVERLAP = timedelta(days=1)


@dataclass(frozen=True)
class Terms:
    """What an admin chooses for a webhook, apart from its address."""

    name: str
    agent: Agent | None
    topics: Sequence[str]


def add(author: Author, terms: Terms, address: str) -> tuple[Receiver, str]:
    """Returns the webhook and its secret."""
    sealed_address, secret = _checked_and_sealed(address), _new_secret()
    with _changing(author):
        if outbox.webhooks().count() >= MOST:
            raise invalid(detail=_("There can be at most %(most)d webhooks. Remove one first.") % {"most": MOST})
        _check_name(terms.name, outbox.webhooks())
        sealed = {"sealed_address": sealed_address, "sealed_secret": seal(secret)}
        webhook = Receiver.objects.create(kind=ChannelKind.WEBHOOK, **vars(terms), **sealed)
        changes.record("webhook_added", author, **_event_data(webhook))
    return webhook, secret


def edit(author: Author, webhook_id: int, terms: Terms, address: str = "") -> None:
    """An empty address leaves the present one. Waiting messages go to a new address at once."""
    sealed_address = address and _checked_and_sealed(address)
    with _changing_one(author, webhook_id) as webhook:
        _check_name(terms.name, outbox.webhooks().exclude(id=webhook_id))
        if terms.name != webhook.name:
            changes.record("webhook_renamed", author, name=terms.name, former=webhook.name)
        before = _event_data(webhook) | {"name": terms.name}
        _set(webhook, **vars(terms))
        if _event_data(webhook) != before:
            changes.record("webhook_changed", author, **_event_data(webhook))
        if sealed_address:
            _set(webhook, sealed_address=sealed_address)
            _reset_backoff(webhook)
            changes.record("webhook_moved", author, name=webhook.name)


def set_active(author: Author, webhook_id: int, *, active: bool) -> None:
    with _changing_one(author, webhook_id) as webhook:
        if active != webhook.is_active or outbox.gone().filter(id=webhook_id).exists():
            _set(webhook, is_active=active)
            _reset_backoff(webhook)
            changes.record("webhook_on" if active else "webhook_off", author, name=webhook.name)


def replace_secret(author: Author, webhook_id: int, seen: str) -> str:
    """Returns the new secret. `seen` is the page's `secret_stamp`, so a form sent twice cannot evict the one in use."""
    secret = _new_secret()
    with _changing_one(author, webhook_id) as webhook:
        if seen != secret_stamp(webhook):
            text = gettext_noop("The secret has been replaced since this page was opened.")
            raise Conflict(reason("secret_replaced", text))
        until = timezone.now() + OVERLAP
        _set(webhook, sealed_old_secret=webhook.sealed_secret, old_secret_until=until, sealed_secret=seal(secret))
        changes.record("webhook_secret_replaced", author, name=webhook.name)
    return secret


def secret_stamp(webhook: Receiver) -> str:
    return webhook.old_secret_until.isoformat() if webhook.old_secret_until else "first"


def remove(author: Author, webhook_id: int) -> None:
    with _changing_one(author, webhook_id) as webhook:
        changes.record("webhook_removed", author, name=webhook.name)
        webhook.delete()


def send_test(author: Author, webhook_id: int) -> None:
    with _changing_one(author, webhook_id) as webhook:
        if not webhook.is_active:
            raise Conflict(reason("webhook_off", gettext_noop("Turn the webhook on first.")))
        (test := test_delivery(webhook)).save(force_insert=True)
        delivery.make_due(Delivery.objects.filter(id=test.id))


@contextmanager
def _changing(author: Author) -> Iterator[None]:
    with transactions.writing():
        locks.acquire(locks.Scope.WEBHOOKS)
        changes.check_admin(author)
        yield


@contextmanager
def _changing_one(author: Author, webhook_id: int) -> Iterator[Receiver]:
    with _changing(author):
        if (webhook := outbox.webhooks().filter(id=webhook_id).first()) is None:
            raise Conflict(reason("webhook_removed", gettext_noop("The webhook has been removed.")))
        yield webhook


def _set(webhook: Receiver, **values: object) -> None:
    for name, value in values.items():
        setattr(webhook, name, value)
    webhook.save(update_fields=list(values))


def _reset_backoff(webhook: Receiver) -> None:
    now = timezone.now()
    outbox.waiting().filter(receiver=webhook, due_at__gt=now).update(due_at=now)
    _set(webhook, failures=0, ready_at=now)


def _checked_and_sealed(address: str) -> str:
    """Checks and encrypts an address. Call it outside any transaction, since it asks the DNS."""
    try:
        addresses.check(address)
    except NotSent as refusal:
        raise invalid("address", detail=_(str(refusal))) from None
    return seal(address)


def _check_name(name: str, others: QuerySet[Receiver]) -> None:
    if any(name.casefold() == each.casefold() for each in others.values_list("name", flat=True)):
        raise invalid("name", detail=_("There is already a webhook of that name."))


def _new_secret() -> str:
    return "whsec_" + b64encode(secrets.token_bytes(32)).decode()


def _event_data(webhook: Receiver) -> dict[str, object]:
    return {"name": webhook.name, "agent": webhook.agent and webhook.agent.name, "topics": sorted(webhook.topics)}
