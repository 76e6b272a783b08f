"""Stores events. Nothing else does, so every event gets its outbox entry and reaches the audit chain."""

from collections.abc import Iterable
from datetime import datetime

from approvals.core import audit_entries
from approvals.db import rows
from approvals.live import worker_wakeups
from approvals.models import AuthorKind, Card, Event, OutboxEntry, User


def add(event: Event, records: Iterable[object] = ()) -> OutboxEntry:
    """Stores an event that belongs to no card."""
    with rows.Batch() as batch:
        [outbox_entry] = add_with(batch, [event], records)
    return outbox_entry


def add_with(
    batch: rows.Batch, events: list[Event], records: Iterable[object], card: Card | None = None
) -> list[OutboxEntry]:
    """Stores events, each with an outbox entry that carries the digest of the event and its `records`.

    The content that a decision or an admission was about is hashed from `card` itself, as it was really used.
    """
    rows.insert(events)
    agent, outbox = card.agent.names[0] if card else None, []
    audited = (each for each in records if isinstance(each, audit_entries.AuditedRecord))
    with_agent = ((each, agent) for each in events)
    for entry in audit_entries.of(with_agent, audited, lambda *_: card.content.true_seal if card else ""):
        event_id, digest = entry.event.id, audit_entries.digest(entry.plain)
        outbox.append(
            rows.new(
                OutboxEntry, event_id=event_id, digest=digest, mac=audit_entries.outbox_entry_mac(event_id, digest)
            )
        )
    batch.insert(outbox)
    if card:
        worker_wakeups.wake_on_commit(each.type for each in events)
    return outbox


def record(event_type: str, at: datetime, by: User | None = None, /, **data: object) -> OutboxEntry:
    """Stores an event that belongs to no card. Its author is the server, unless a person is given."""
    kind, name = (AuthorKind.PERSON, by.username) if by else (AuthorKind.SYSTEM, "")
    return add(Event(type=event_type, actor_kind=kind, actor=name, data=data, at=at))
