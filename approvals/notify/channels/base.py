"""What the outbox asks of a channel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from approvals.models import Delivery, Event, Receiver

TIMEOUT = timedelta(seconds=10)
"""For one message."""


class NotSent(Exception):
    """Admins read its text, and it is logged, so it holds no address and no secret."""

    def __init__(self, detail: str, retry_after: timedelta | None = None) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class Gone(NotSent):
    """A webhook's receiver asks for no more messages."""


@dataclass(frozen=True)
class Message:
    carries: Sequence[Delivery]
    """Any other that was offered is no longer worth sending."""
    send: Callable[[], str]
    """Returns the receiver's answer in a few words, or raises `NotSent`. It must not use the database."""
    reached: Callable[[], str] = lambda: ""
    """After `send` has failed: the targets of the address that have the message nevertheless."""


@dataclass(frozen=True)
class Channel:
    address: Callable[[Sequence[Event], Sequence[Receiver]], list[Delivery]]
    """The unsaved deliveries that these events make for these receivers."""
    compose: Callable[[Receiver, Sequence[Delivery]], Message | None]
    """The deliveries have all reached the same targets so far."""
    most_at_once: int = 1
    """Deliveries in one message."""
    rests: Sequence[timedelta] = ()
    """After the first message of a burst, the second, and so on. What comes meanwhile goes into one message."""
    is_current: Callable[[Delivery], bool] = lambda _delivery: True
    """Whether it would be sent now, and not dropped."""

    @property
    def sends_digests(self) -> bool:
        return self.most_at_once > 1
