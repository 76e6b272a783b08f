"""The seam between deciding and doing.

The client's logic is generators that yield these steps and do no I/O. A driver performs each step and sends its
result back, so the same logic can run with or without an event loop.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Send:
    """One HTTP request, under `/api/v1`. Its result is a `Reply` or a `NoReply`."""

    path: str
    body: bytes | None = field(repr=False)
    """A request with a body is a POST."""
    timeout: float
    """For the whole exchange."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    retry_after: str | None = None


@dataclass(frozen=True)
class NoReply:
    cause: str
    lasting: bool = False
    """Trying again would not help."""


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class Call:
    """One of the caller's callbacks. Its result is what the callback returns."""

    function: Callable[..., Any]
    args: tuple[Any, ...] = ()


Steps = Generator[Send | Sleep | Call, Any, T]
