"""What agents wrote, as an export carries it, and whether it still matches its seal."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from approvals.models import Content, Event
from approvals.models.cards import seal_of

_AT_ONCE = 32


def of(wanted: Iterable[Content]) -> Iterator[dict[str, Any]]:
    """In the same order, and only a few in memory at a time, since each may be a megabyte."""
    ids = [each.id for each in wanted]
    for start in range(0, len(ids), _AT_ONCE):
        some = ids[start : start + _AT_ONCE]
        rows = Content.objects.select_related("erased_by").in_bulk(some)
        yield from (_plain(rows[each]) for each in some)


def residue_hash(text: str) -> str:
    """An `erased` event gives this under `contents`, by seal, for what it left in a content's place."""
    return sha256(text.encode()).hexdigest()


def is_whole(content: dict[str, Any]) -> bool:
    if "erased_by" in content:
        return content["erased_by"] is not None
    return bool(seal_of(content["salt"], content["text"]) == content["seal"])


def _plain(content: Content) -> dict[str, Any]:
    told = {"seal": content.seal, "text": content.text}
    if content.erased_by is None:
        return told | {"salt": content.salt}
    return told | {"erased_by": content.erased_by.id if _accounts_for(content.erased_by, content) else None}


def _accounts_for(event: Event, content: Content) -> bool:
    erased = event.data.get("contents") if event.type == "erased" and isinstance(event.data, dict) else None
    return isinstance(erased, dict) and erased.get(content.seal) == residue_hash(content.text)
