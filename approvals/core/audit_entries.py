"""Builds audit entries, their digests and the chain's MACs. An entry is one event with its records.

Stored digests depend on this shape. An existing entry must always come out the same, so a new field may appear only
where old rows lack it. Someone who has the database but not the secret key cannot compute a MAC.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, TypeVar
from uuid import UUID

from admission.base.times import format_moment
from approvals.config import signing
from approvals.models import (
    Admission,
    ChainHead,
    Content,
    Decision,
    Event,
    LookedUp,
    MatrixVersion,
    Observation,
    Outcome,
    Revision,
)

REVISING = ("submitted", "revised", "refreshed", "edited")
"""The types of the events that come with a `Revision`."""
# SQLite lets a forger put bytes where text was. They get a digest too, so that their record can be named.
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=repr)

AuditedRecord = Revision | Decision | Admission | Outcome | Observation | LookedUp | MatrixVersion
HoldingContent = TypeVar("HoldingContent", Revision, Decision, Outcome, Observation, LookedUp)
SealOfRevision = Callable[[UUID, int], str]


@dataclass(frozen=True)
class Entry:
    event: Event
    plain: dict[str, Any]
    """The entry as it is hashed and exported."""
    contents: list[Content]
    """The contents that its records name by their seals. They stay outside the digest, to be erasable."""


def of(
    events: Iterable[tuple[Event, str | None]], records: Iterable[AuditedRecord], seal_of: SealOfRevision
) -> Iterator[Entry]:
    """Builds an entry for each event, which comes with the name of its card's agent."""
    by_key = defaultdict(list)
    for record in records:
        by_key[_key(record)].append(record)
    for event, agent in events:
        own = [record for key in _keys(event) for record in by_key.get(key, ())]
        plain = {
            "id": event.id,
            "type": event.type,
            "at": format_moment(event.at),
            "actor_kind": event.actor_kind,
            "actor": event.actor,
            "card": event.card_id and str(event.card_id),
            "agent": agent,
            "seq": event.seq,
            "data": event.data,
            "records": [_plain(record, seal_of) for record in own],
        }
        holders = (record for record in own if not isinstance(record, Admission | MatrixVersion))
        yield Entry(event, plain, [record.content for record in holders if record.content])


def _key(record: AuditedRecord) -> tuple[object, ...]:
    """Returns the key by which a record is matched with its event."""
    if isinstance(record, MatrixVersion):
        return "matrix", record.number
    if isinstance(record, Revision):
        return "revision", record.card_id, record.number
    return "seq", record.admission_id if isinstance(record, Outcome) else record.card_id, record.seq


def _keys(event: Event) -> Iterator[tuple[object, ...]]:
    yield "seq", event.card_id, event.seq
    if event.type in REVISING:
        yield "revision", event.card_id, number_in(event, "revision")
    if event.type == "matrix_published":
        yield "matrix", number_in(event, "version")


def number_in(event: Event, name: str) -> int:
    """Returns a number from the event's data, or zero if tampering has removed it."""
    value = event.data.get(name) if isinstance(event.data, dict) else None
    return value if isinstance(value, int) else 0


def _plain(record: AuditedRecord, seal_of: SealOfRevision) -> dict[str, Any]:
    if isinstance(record, MatrixVersion):
        by = record.author and record.author.username
        fields = _fields(record, "number", "source", "document", "note")
        return {"kind": "matrix", "by": by, "at": format_moment(record.created_at), **fields}
    if isinstance(record, Revision):
        fields = _fields(record, "number", "digest", "is_refresh")
        fields |= {"kind": "revision", "by": record.by and record.by.username, "content": record.content.seal}
    elif isinstance(record, Observation):
        fields = {"kind": "observation", "by": record.by and record.by.username, "effect": record.effect}
        fields |= {"content": record.content.seal} | ({"by_server": True} if record.by_server else {})
    elif isinstance(record, LookedUp):
        fields = {"kind": "facts", "is_after": record.is_after, "content": record.content.seal}
    elif isinstance(record, Outcome):
        fields = _fields(record, "result", "reported")
        fields |= {"kind": "outcome", "content": record.content and record.content.seal}
    elif isinstance(record, Decision):
        fields = _fields(record, "verdict", "reason", "details", "ballot")
        fields |= {"kind": "decision", "by": record.by.username, **_subject(record, seal_of)}
        fields |= {"content": record.content.seal} if record.content else {}
    else:
        fields = _fields(record, "attempt", "approvers", "automatic") | _subject(record, seal_of)
        fields |= {"kind": "admission", "standing": record.standing_id, "report_by": format_moment(record.report_by)}
    return fields | {"at": format_moment(record.at)}


def _subject(record: Decision | Admission, seal_of: SealOfRevision) -> dict[str, Any]:
    """Returns the revision and the matrix version that a decision or an admission was about."""
    fields = _fields(record, "revision", "digest")
    return fields | {"matrix": record.matrix_id, "revision_content": seal_of(record.card_id, record.revision)}


def _fields(record: AuditedRecord, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def digest(value: object) -> str:
    return sha256(_CANONICAL.encode(value).encode()).hexdigest()


def outbox_entry_mac(event_id: int, digest: str, old_key: str | None = None) -> str:
    return signing.mac("news", event_id, digest, old_key=old_key)


def link_mac(hash_: str) -> str:
    return signing.mac("link", hash_)


def head_mac(head: ChainHead, old_key: str | None = None) -> str:
    return signing.mac("head", head.position, head.hash, head.keyed_after, old_key=old_key)
