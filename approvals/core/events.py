"""The one way in which an event is stored."""

from collections.abc import Iterable
from datetime import datetime

from approvals.core import audit_entries, macs
from approvals.db import rows
from approvals.live import worker_wakeups
from approvals.models import AuthorKind, Card, Event, OutboxEntry, User


def add(event: Event, records: Iterable[object] = ()) -> OutboxEntry:
    """An event of no card."""
    with rows.Batch() as batch:
        [news] = add_with(batch, [event], records)
    return news


def add_with(
    batch: rows.Batch, events: list[Event], records: Iterable[object], card: Card | None = None
) -> list[OutboxEntry]:
    """With the records that they tell of. What a decision or an admission was about is taken from `card` itself."""
    rows.insert(events)
    agent = card.agent.names[0] if card else None
    told = (each for each in records if isinstance(each, audit_entries.Told))
    made = audit_entries.of(((each, agent) for each in events), told, lambda *_: card.content.true_seal if card else "")
    digests = {each.event.id: audit_entries.digest(each.plain) for each in made}
    news = [OutboxEntry(event_id=id_, digest=digest, mac=macs.of_news(id_, digest)) for id_, digest in digests.items()]
    batch.insert(news)
    if card:
        worker_wakeups.wake_on_commit(each.type for each in events)
    return news


def note(event_type: str, at: datetime, by: User | None = None, /, **data: object) -> OutboxEntry:
    """An event of no card, which is the server's own doing unless a person is given."""
    kind, name = (AuthorKind.PERSON, by.username) if by else (AuthorKind.SYSTEM, "")
    return add(Event(type=event_type, actor_kind=kind, actor=name, data=data, at=at))
