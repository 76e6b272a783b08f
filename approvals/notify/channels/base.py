"""The interface between the outbox and a channel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from approvals.models import Delivery, Event, Receiver

TIMEOUT = timedelta(seconds=10)
"""The time that a receiver has for one message."""


class NotSent(Exception):
    """An attempt failed. Admins read the text, and it is logged, so it must contain no address and no secret."""

    def __init__(self, detail: str, retry_after: timedelta | None = None) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class Gone(NotSent):
    """A webhook's receiver asks for no more messages."""


class Unsubscribed(NotSent):
    """The address is dead for good, and nobody could mend it, so its receiver is deleted."""


@dataclass(frozen=True)
class Message:
    carries: Sequence[Delivery]
    """The deliveries that it stands for. Any other that was offered is dropped as out of date."""
    send: Callable[[], str]
    """Returns the receiver's answer in a few words, or raises `NotSent`. It must not use the database."""
    reached: Callable[[], str] = lambda: ""
    """After `send` has failed: the targets of the address that have the message nevertheless."""
    store: Callable[[], None] = lambda: None
    """After `send` has succeeded: stores what the receiver answered, in the transaction that marks it as sent."""
    rest: timedelta = timedelta()
    """The shortest pause after it, for a receiver that limits the rate."""


@dataclass(frozen=True)
class Channel:
    address: Callable[[Sequence[Event], Sequence[Receiver]], list[Delivery]]
    """Returns the unsaved deliveries that these events make for these receivers."""
    compose: Callable[[Receiver, Sequence[Delivery]], Message | None]
    """Makes one message of deliveries that have all reached the same targets so far. None drops them."""
    most_at_once: int = 1
    """How many deliveries one message can carry."""
    rests: Sequence[timedelta] = ()
    """The pauses after the first message of a burst, the second, and so on. What comes meanwhile becomes a digest."""
    is_current: Callable[[Delivery], bool] = lambda _delivery: True
    """Returns whether the delivery would be sent now, and not dropped."""

    @property
    def sends_digests(self) -> bool:
        return self.most_at_once > 1
