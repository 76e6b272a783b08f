"""A card as the server describes it, checked before anything relies on it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Age:
    """How fresh the server finds one evidence item."""

    id: str
    usable: bool
    aging_at: datetime | None


@dataclass(frozen=True)
class CardState:
    id: str
    url: str
    """The card's page, for a person to open."""
    status: str
    next: str
    """`wait`, `revise`, `preflight`, `report`, `observe` or `stop`."""
    message: str
    """One paragraph that a model can act on."""
    requests: dict[str, str]
    """The evidence requests that have no answer yet: id to text."""
    data: dict[str, Any] = field(repr=False)
    """The whole state, as the REST API gives it."""


@dataclass(frozen=True)
class Reading(CardState):
    """Adds what only the client's own decisions need, so that none of it is public."""

    digest: str = field(repr=False)
    revision: int = field(repr=False)
    seq: int = field(repr=False)
    now: datetime = field(repr=False)
    codes: tuple[str, ...] = field(repr=False)
    ages: tuple[Age, ...] = field(repr=False)
    rejections: tuple[str, ...] = field(repr=False)
    admitted_attempt: str | None = field(repr=False)
    edited_args: dict[str, Any] | None = field(repr=False)
    card: dict[str, Any] = field(repr=False)
    key: str | None = field(repr=False)

    @property
    def is_in_play(self) -> bool:
        return self.next in ("wait", "revise", "preflight")

    def has_closed_since(self, earlier: "Reading") -> bool:
        return self.status != earlier.status and not self.is_in_play


def parse(data: object) -> Reading:
    """Raises ValueError for anything that is not a card's state."""
    if not isinstance(data, dict):
        raise ValueError("it is not an object")
    requests, decisions = _take(data, "evidence_requests", list), _take(data, "decisions", list)
    card = _take(data, "card", dict)
    holds_edit = data.get("edited") and not data.get("erased")
    return Reading(
        id=_take(data, "id", str),
        url=_take(data, "url", str),
        status=_take(data, "status", str),
        message=_take(data, "message", str),
        requests={
            _take(each, "id", str): _take(each, "text", str) for each in requests if not _take(each, "answered", bool)
        },
        data=data,
        next=_take(data, "next", str),
        digest=_take(data, "digest", str),
        revision=_take(data, "revision", int),
        seq=_take(data, "seq", int),
        now=_moment(data, "now"),
        codes=tuple(_take(each, "code", str) for each in _take(data, "reasons", list)),
        ages=tuple(map(_age, _take(data, "evidence", list))),
        rejections=tuple(
            f"{each.get('by')} rejected it: {each.get('reason')}"
            for each in decisions
            if _take(each, "decision", str) == "reject"
        ),
        admitted_attempt=_take(data["admission"], "attempt", str) if data.get("admission") else None,
        edited_args=_take(_take(card, "action", dict), "args", dict) if holds_edit else None,
        card=card,
        key=_take(card, "key", str) if "key" in card else None,
    )


def _age(item: Any) -> Age:
    return Age(
        id=_take(item, "id", str),
        usable=_take(item, "freshness", str) in ("fresh", "aging"),
        aging_at=_moment(item, "aging_at") if item.get("aging_at") else None,
    )


def _moment(holder: object, name: str) -> datetime:
    # Python 3.10 cannot read the Z.
    moment = datetime.fromisoformat(_take(holder, name, str).replace("Z", "+00:00"))
    if moment.utcoffset() is None:
        raise ValueError(f"'{name}' has no offset")
    return moment


def _take(holder: object, name: str, kind: type[T]) -> T:
    value = holder.get(name) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise ValueError(f"'{name}' is missing or of the wrong type")
    return value
