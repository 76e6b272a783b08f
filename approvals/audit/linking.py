"""Links events into the audit chain, after their transactions have ended."""

import logging
from collections.abc import Iterable, Sequence

from django.utils import timezone

from approvals.audit import chain, reading
from approvals.core import audit_entries, events, macs, transactions
from approvals.models import ChainHead, ChainLink, Event, OutboxEntry

logger = logging.getLogger(__name__)


def link(news: Sequence[OutboxEntry]) -> None:
    """Inside the transaction that takes the news, which holds the chain's lock."""
    linked = set(ChainLink.objects.filter(event__in=[each.event_id for each in news]).values_list("event", flat=True))
    genuine = [each for each in news if each.mac == macs.of_news(each.event_id, each.digest)]
    if len(genuine) < len(news):
        logger.critical("Events that this installation did not write are left out of the audit chain.")
    _extend(_head(), [(each.event_id, each.digest) for each in genuine if each.event_id not in linked])


def start() -> None:
    """Events from before there was a chain are taken as they stand, and the chain says how many those were."""
    if ChainHead.objects.exists() or ChainLink.objects.exists():
        return
    with transactions.writing(changes_policy=True):
        head = ChainHead(id=1, position=0, hash=chain.START, keyed_after=0)
        after = 0
        while found := reading.of_events(Event.objects.filter(id__gt=after).order_by("id")[: reading.BATCH]):
            _extend(head, [(event_id, audit_entries.digest(entry.plain)) for event_id, entry in found.items()])
            after = max(found)
        # Their news is still to be told, and must not look forged.
        _vouch_for_news()
        _note(head, "chain_started")


def take_new_key(old_key: str | None) -> bool:
    """Vouches for what the old key vouches for, and returns whether that was all.

    Without that key, the operator vouches for the chain as it stands. Checkpoints kept elsewhere still pin its past.
    """
    is_sound = _vouch_for_news(old_key)
    found = ChainHead.objects.first()
    if head := _head(old_key) if old_key else found:
        is_sound = is_sound and found is not None and found.hash == head.hash
        head.keyed_after = head.position
        _extend(head, [])
    return is_sound


def _vouch_for_news(old_key: str | None = None) -> bool:
    waiting = list(OutboxEntry.objects.all())
    genuine = [each for each in waiting if not old_key or each.mac == macs.of_news(each.event_id, each.digest, old_key)]
    for each in genuine:
        OutboxEntry.objects.filter(pk=each.pk).update(mac=macs.of_news(each.event_id, each.digest))
    return len(genuine) == len(waiting)


def _head(old_key: str | None = None) -> ChainHead:
    """An end that was tampered with is never signed as if it were sound, and never stops the service."""
    head, last = ChainHead.objects.first(), ChainLink.objects.order_by("position").last()
    reached = last.position if last else 0
    if head and head.mac == macs.of_head(head, old_key) and reached <= head.position:
        return head
    logger.critical("The end of the audit chain was changed. Run `secondkey audit verify`.")
    head = ChainHead(id=1, position=reached, hash=last.hash if last else chain.START, keyed_after=0)
    _note(head, chain.TAMPERING_NOTICED)
    return head


def _extend(head: ChainHead, digests: Iterable[tuple[int, str]]) -> None:
    links = []
    for event_id, digest in digests:
        head.position += 1
        head.hash = chain.link(head.hash, head.position, digest)
        made = {"digest": digest, "hash": head.hash, "mac": macs.of_link(head.hash)}
        links.append(ChainLink(position=head.position, event_id=event_id, **made))
    ChainLink.objects.bulk_create(links)
    head.mac = macs.of_head(head)
    head.save()


def _note(head: ChainHead, event_type: str) -> None:
    """Linked at once, so that nobody can take it away first."""
    news = events.note(event_type, timezone.now())
    _extend(head, [(news.event_id, news.digest)])
