"""Links events into the audit chain, after their transactions have ended."""

import logging
from collections.abc import Iterable, Sequence

from django.db.models import QuerySet
from django.utils import timezone

from approvals.audit import chain, reading
from approvals.core import audit_entries, events, transactions
from approvals.db import rows
from approvals.db.prepared import padded, prepared
from approvals.models import ChainHead, ChainLink, Event, OutboxEntry

logger = logging.getLogger(__name__)

_REPLACE_HEAD = "ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f'"{each}" = excluded."{each}"' for each in ("position", "hash", "keyed_after", "mac")
)


def link(entries: Sequence[OutboxEntry]) -> None:
    """Appends their events to the chain. Call it under the chain's lock, in the transaction that removes them."""
    linked = set(_linked(padded([each.event_id for each in entries])))
    genuine = [each for each in entries if each.mac == audit_entries.outbox_entry_mac(each.event_id, each.digest)]
    if len(genuine) < len(entries):
        logger.critical("Events that this installation did not write are left out of the audit chain.")
    _extend(_head(), [(each.event_id, each.digest) for each in genuine if each.event_id not in linked])


def start() -> None:
    """Starts the chain, if there is none. Earlier events are adopted as they stand, and the chain records how many."""
    if ChainHead.objects.exists() or ChainLink.objects.exists():
        return
    with transactions.writing(changes_policy=True):
        head = ChainHead(id=1, position=0, hash=chain.START, keyed_after=0)
        after = 0
        while batch := reading.of_events(Event.objects.filter(id__gt=after).order_by("id")[: reading.BATCH]):
            _extend(head, [(event_id, audit_entries.digest(entry.plain)) for event_id, entry in batch.items()])
            after = max(batch)
        # Their outbox entries are still to be dispatched, and must not look forged.
        _sign_outbox_again()
        _record_and_link(head, "chain_started")


def take_new_key(old_key: str | None) -> bool:
    """Signs with the new secret key what the old one had signed, and returns whether that was everything.

    Without that key, the operator vouches for the chain as it stands. Checkpoints kept elsewhere still pin its past.
    """
    is_sound = _sign_outbox_again(old_key)
    stored = ChainHead.objects.first()
    if head := _head(old_key) if old_key else stored:
        is_sound = is_sound and stored is not None and stored.hash == head.hash
        head.keyed_after = head.position
        _extend(head, [])
    return is_sound


def _sign_outbox_again(old_key: str | None = None) -> bool:
    waiting = list(OutboxEntry.objects.all())
    genuine = [
        each
        for each in waiting
        if not old_key or each.mac == audit_entries.outbox_entry_mac(each.event_id, each.digest, old_key)
    ]
    for each in genuine:
        OutboxEntry.objects.filter(pk=each.pk).update(mac=audit_entries.outbox_entry_mac(each.event_id, each.digest))
    return len(genuine) == len(waiting)


def _head(old_key: str | None = None) -> ChainHead:
    """Returns the chain's end. If it was tampered with, the chain records that and goes on, so the service does too."""
    head, last = next(iter(_stored_head()), None), next(iter(_last_link()), None)
    reached = last.position if last else 0
    if head and head.mac == audit_entries.head_mac(head, old_key) and reached <= head.position:
        return head
    logger.critical("The end of the audit chain was changed. Run `secondkey audit verify`.")
    head = ChainHead(id=1, position=reached, hash=last.hash if last else chain.START, keyed_after=0)
    _record_and_link(head, chain.TAMPERING_NOTICED)
    return head


def _extend(head: ChainHead, digests: Iterable[tuple[int, str]]) -> None:
    links = []
    for event_id, digest in digests:
        head.position += 1
        head.hash = chain.link(head.hash, head.position, digest)
        made = {"digest": digest, "hash": head.hash, "mac": audit_entries.link_mac(head.hash)}
        links.append(ChainLink(position=head.position, event_id=event_id, **made))
    rows.insert_many(links)
    head.mac = audit_entries.head_mac(head)
    with rows.Batch() as batch:
        batch.insert([head], on_conflict=_REPLACE_HEAD)


def _record_and_link(head: ChainHead, event_type: str) -> None:
    """Stores an event about the chain and links it at once, so that nobody can delete it first."""
    entry = events.record(event_type, timezone.now())
    _extend(head, [(entry.event_id, entry.digest)])


@prepared
def _linked(event_ids: tuple[int, ...]) -> QuerySet[Event, int]:
    return Event.objects.filter(id__in=event_ids, link__isnull=False).values_list("id", flat=True)


@prepared
def _stored_head() -> QuerySet[ChainHead]:
    return ChainHead.objects.order_by("id")[:1]


@prepared
def _last_link() -> QuerySet[ChainLink]:
    return ChainLink.objects.order_by("-position")[:1]
