"""The options and callbacks of one call, as opposed to its card's fields."""

import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, NamedTuple

from secondkey_client._protocol.errors import SecondkeyError
from secondkey_client._protocol.state import CardState

ReadEvidence = Callable[[], Iterable[Mapping[str, Any]] | Awaitable[Iterable[Mapping[str, Any]]]]
Revise = Callable[[CardState], Mapping[str, Any] | Awaitable[Mapping[str, Any] | None] | None]
OnState = Callable[[CardState], object]
OnRefused = Callable[[int, SecondkeyError], object]
PerCall = Callable[[dict[str, Any]], Mapping[str, Any]]


class PassiveCallback(functools.partial[object]):
    """Marks an `on_state` callback that need not see a card before its admission, such as one that prints a link."""


class CallOptions(NamedTuple):
    """The keywords of `Secondkey.action` that are not card fields."""

    timeout: float | None = None
    keep_open: bool = False
    pick_up: bool = False
    read_evidence: ReadEvidence | None = None
    revise: Revise | None = None
    on_state: OnState | None = None

    @property
    def runs_code_before_preflight(self) -> bool:
        """Whether a callback runs between submission and admission, where it may find a reason not to go ahead."""
        return self.read_evidence is not None or not isinstance(self.on_state, PassiveCallback | None)
