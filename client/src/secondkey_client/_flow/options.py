"""What a caller chooses about one call, beside its card."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from secondkey_client._protocol.state import CardState

ReadEvidence = Callable[[], Iterable[Mapping[str, Any]] | Awaitable[Iterable[Mapping[str, Any]]]]
Revise = Callable[[CardState], Mapping[str, Any] | Awaitable[Mapping[str, Any] | None] | None]
OnState = Callable[[CardState], object]


@dataclass(frozen=True)
class Callbacks:
    read_evidence: ReadEvidence | None
    revise: Revise | None
    on_state: OnState | None


@dataclass(frozen=True)
class Manner:
    timeout: float | None
    keep_open: bool
    pick_up: bool = False

    def __post_init__(self) -> None:
        if self.timeout is not None and not (isinstance(self.timeout, int | float) and self.timeout >= 0):
            raise ValueError("timeout must be a number of seconds, 0 or more, or None.")
