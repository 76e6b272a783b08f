"""An entry is one event with the records that it tells of.

Stored digests depend on this shape. An entry that exists must always come out the same, so a new field may appear
only where old rows lack it.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, TypeVar
from uuid import UUID

from admission.base.times import format_moment
from approvals.models import Admission, Content, Decision, Event, MatrixVersion, Observation, Outcome, Revision

REVISING = ("submitted", "revised", "refreshed", "edited")
"""The types of the events that come with a `Revision`."""
# SQLite lets a forger put bytes where text was. They get a digest too, so that their record can be named.
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=repr)

AuditedRecord = Revision | Decision | Admission | Outcome | Observation | MatrixVersion
HoldingContent = TypeVar("HoldingContent", Revision, Outcome, Observation)
SealOfRevision = Callable[[UUID, int], str]


@dataclass(frozen=True)
class Entry:
    event: Event
    plain: dict[str, Any]
    contents: list[Content]
    """What its records name by a seal. That stays outside the digest, so that it can be erased."""


def of(
    events: Iterable[tuple[Event, str | None]], records: Iterable[AuditedRecord], seal_of: SealOfRevision
) -> Iterator[Entry]:
    """Each event comes with the name of its card's agent."""
    placed = defaultdict(list)
    for record in records:
        placed[_place(record)].append(record)
    for event, agent in events:
        own = [record for place in _places(event) for record in placed.get(place, ())]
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
        holders = (record for record in own if isinstance(record, Revision | Outcome | Observation))
        yield Entry(event, plain, [record.content for record in holders if record.content])


def _place(record: AuditedRecord) -> tuple[object, ...]:
    if isinstance(record, MatrixVersion):
        return "matrix", record.number
    if isinstance(record, Revision):
        return "revision", record.card_id, record.number
    return "seq", record.admission_id if isinstance(record, Outcome) else record.card_id, record.seq


def _places(event: Event) -> Iterator[tuple[object, ...]]:
    yield "seq", event.card_id, event.seq
    if event.type in REVISING:
        yield "revision", event.card_id, number_in(event, "revision")
    if event.type == "matrix_published":
        yield "matrix", number_in(event, "version")


def number_in(event: Event, name: str) -> int:
    """Zero unless it is there: the data may have been tampered with."""
    found = event.data.get(name) if isinstance(event.data, dict) else None
    return found if isinstance(found, int) else 0


def _plain(record: AuditedRecord, seal_of: SealOfRevision) -> dict[str, Any]:
    if isinstance(record, MatrixVersion):
        by = record.author and record.author.username
        told = _fields(record, "number", "source", "document", "note")
        return {"kind": "matrix", "by": by, "at": format_moment(record.created_at), **told}
    if isinstance(record, Revision):
        told = _fields(record, "number", "digest", "is_refresh")
        told |= {"kind": "revision", "by": record.by and record.by.username, "content": record.content.seal}
    elif isinstance(record, Observation):
        told = {"kind": "observation", "by": record.by and record.by.username, "effect": record.effect}
        told |= {"content": record.content.seal}
    elif isinstance(record, Outcome):
        told = _fields(record, "result", "reported")
        told |= {"kind": "outcome", "content": record.content and record.content.seal}
    elif isinstance(record, Decision):
        told = _fields(record, "verdict", "reason", "details", "ballot")
        told |= {"kind": "decision", "by": record.by.username, **_subject(record, seal_of)}
    else:
        told = _fields(record, "attempt", "approvers", "automatic") | _subject(record, seal_of)
        told |= {"kind": "admission", "standing": record.standing_id, "report_by": format_moment(record.report_by)}
    return told | {"at": format_moment(record.at)}


def _subject(record: Decision | Admission, seal_of: SealOfRevision) -> dict[str, Any]:
    told = _fields(record, "revision", "digest")
    return told | {"matrix": record.matrix_id, "revision_content": seal_of(record.card_id, record.revision)}


def _fields(record: AuditedRecord, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def digest(value: object) -> str:
    return sha256(_CANONICAL.encode(value).encode()).hexdigest()
