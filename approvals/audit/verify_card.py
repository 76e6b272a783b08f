"""Checks the entries that one card's record rests on, and no others. It only reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db.models import Q, QuerySet

from approvals.audit import chain, reading, unchained_rows, verify
from approvals.audit.chain import Broken
from approvals.core import audit_entries, standing_approvals
from approvals.core.audit_entries import Entry
from approvals.models import Admission, Card, ChainHead, ChainLink, Event, MatrixVersion, OutboxEntry, StandingApproval

MOST_EVENTS = 2000


class Finding(StrEnum):
    MATCHES = "matches"
    UNLINKED = "unlinked"
    """It is as it was written, and waits for a worker to link it."""
    OLD_KEY = "old_key"
    """Its hashes agree, but it was linked under an earlier secret key, so they could have been computed anew."""
    CHANGED = "changed"


@dataclass(frozen=True)
class Checked:
    entry: Entry
    link: ChainLink | None
    finding: Finding
    contents: list[dict[str, Any]]
    """The very texts that were checked, which are the ones to show."""


def own(card: Card) -> QuerySet[Event]:
    return card.events.filter(seq__lte=min(card.seq, MOST_EVENTS))


def cited(card: Card) -> QuerySet[Event]:
    """Returns the events that published its matrix versions, and gave and ended its standing approvals."""
    first = MatrixVersion.objects.filter(created_at__lte=card.created_at).order_by("number").only("number").last()
    versions = range(first.number if first else 1, card.matrix_id + 1)
    published = Event.objects.filter(card=None, type="matrix_published", data__version__in=list(versions))
    ids = list(published.values_list("id", flat=True))
    used = [*Admission.objects.filter(card=card).values_list("standing", flat=True), card.state.standing]
    rows = list(StandingApproval.objects.filter(Q(card=card) | Q(id__in=used)))
    ids += [each.id for each in standing_approvals.endings([row.id for row in rows])]
    for row in rows:
        if row.card_id != card.id:
            ids += row.card.events.filter(type="decided", at=row.facts.given_at).values_list("id", flat=True)
    return Event.objects.filter(id__in=ids)


def checked(events: QuerySet[Event]) -> Iterator[Checked]:
    """Checks these events oldest first, with only a few contents in memory at a time."""
    entries = reading.of_events(events.order_by("id"))
    # The outbox is read first, so that an event which a worker links meanwhile is in one place or the other.
    outbox = OutboxEntry.objects.in_bulk(list(entries))
    links = {each.event_id: each for each in ChainLink.objects.filter(event__in=list(entries))}
    before = ChainLink.objects.filter(position__in=[each.position - 1 for each in links.values()])
    hashes = {0: chain.START} | dict(before.values_list("position", "hash"))
    end = _end()
    texts = reading.contents_of(content for entry in entries.values() for content in entry.contents)
    for event_id, entry in entries.items():
        digest, its_contents = audit_entries.digest(entry.plain), [next(texts) for _content in entry.contents]
        finding = Finding.CHANGED
        if all(map(reading.is_whole, its_contents)):
            if link := links.get(event_id):
                finding = _of_link(link, digest, hashes.get(link.position - 1, ""), end)
            elif event_id in outbox and outbox[event_id].mac == audit_entries.outbox_entry_mac(event_id, digest):
                finding = Finding.UNLINKED
        yield Checked(entry, links.get(event_id), finding, its_contents)


def is_complete(card: Card) -> bool:
    """Whether no event of the card is missing, it has no row that the chain lacks, and the chain's end is sound."""
    try:
        unchained_rows.check_card(card.id)
        verify.head()
    except Broken:
        return False
    return not card.state.erasure or card.events.filter(type="erased").exists()


def _end() -> ChainHead | None:
    try:
        return verify.head()
    except Broken:
        return None


def _of_link(link: ChainLink, digest: str, previous: str, end: ChainHead | None) -> Finding:
    if digest != link.digest or chain.link(previous, link.position, digest) != link.hash:
        return Finding.CHANGED
    if link.mac == audit_entries.link_mac(link.hash):
        return Finding.MATCHES
    return Finding.OLD_KEY if end and link.position <= end.keyed_after else Finding.CHANGED
