"""The steps that separate the client's logic from its I/O.

The logic is written as generators that yield these steps. A driver performs each step and sends its result back, so the
same logic can run with or without an event loop.
"""

from collections.abc import Callable, Generator
from typing import Any, TypeVar

T = TypeVar("T")


class Send:
    """One HTTP request under `/api/v1`, a POST if it has a body. Its result is a `Reply` or a `NoReply`."""

    def __init__(self, path: str, body: bytes | None, timeout: float) -> None:
        """`timeout` is for the whole exchange."""
        self.path, self.body, self.timeout = path, body, timeout


class Reply:
    def __init__(self, status: int, body: bytes, retry_after: str | None = None) -> None:
        self.status, self.body, self.retry_after = status, body, retry_after


class NoReply:
    """A request that got no whole reply. It is `permanent` if trying again would not help."""

    def __init__(self, cause: str, *, permanent: bool = False) -> None:
        self.cause, self.permanent = cause, permanent


class Sleep:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Call:
    """A call of one of the caller's callbacks. Its result is what the callback returns."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self.function, self.args = function, args


Steps = Generator[Send | Sleep | Call, Any, T]
