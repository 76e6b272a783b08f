"""Reads what agents wrote in the form that an export carries, and checks it against its seal."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from approvals.models import Content, Event
from approvals.models.cards import seal_of

_BATCH = 32


def of(wanted: Iterable[Content]) -> Iterator[dict[str, Any]]:
    """Yields the contents in the same order, with only a few in memory at a time, since each may be a megabyte."""
    ids = [each.id for each in wanted]
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        rows = Content.objects.select_related("erased_by").in_bulk(batch)
        yield from (_plain(rows[each]) for each in batch)


def residue_hash(text: str) -> str:
    """Hashes what an erasure left of a content. The `erased` event lists these under `contents`, by seal."""
    return sha256(text.encode()).hexdigest()


def is_whole(content: dict[str, Any]) -> bool:
    """Whether the text matches its seal, or a recorded erasure accounts for it."""
    if "erased_by" in content:
        return content["erased_by"] is not None
    return bool(seal_of(content["salt"], content["text"]) == content["seal"])


def _plain(content: Content) -> dict[str, Any]:
    fields = {"seal": content.seal, "text": content.text}
    if content.erased_by is None:
        return fields | {"salt": content.salt}
    return fields | {"erased_by": content.erased_by.id if _accounts_for(content.erased_by, content) else None}


def _accounts_for(event: Event, content: Content) -> bool:
    erased = event.data.get("contents") if event.type == "erased" and isinstance(event.data, dict) else None
    return isinstance(erased, dict) and erased.get(content.seal) == residue_hash(content.text)
