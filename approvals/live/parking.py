"""How a view asks for its request to be held."""

from dataclasses import dataclass
from datetime import datetime

from django.http import HttpRequest
from django.utils import timezone

ANY_CARD = "*"
"""The topic that every change of a card wakes."""
SCOPE_KEY = "secondkey.hold"


@dataclass(frozen=True)
class Hold:
    topic: str
    seen: datetime
    seconds: float
    look_again_in: float | None


def hold(request: HttpRequest, topic: str, seen: datetime, seconds: float, due_at: datetime | None = None) -> None:
    """Discards the view's response, and calls the view again when there is news, until `seconds` have passed.

    Only for a GET whose query has `wait`. `topic` is a card's id or `ANY_CARD`, and `seen` the latest `changed_at`
    that the view has read. Without the gate, as under Django's test client, the response is sent at once.
    """
    if (scope := request.META.get("asgi.scope")) is not None:
        look_again_in = (due_at - timezone.now()).total_seconds() if due_at else None
        scope[SCOPE_KEY] = Hold(topic, seen, seconds, look_again_in)
