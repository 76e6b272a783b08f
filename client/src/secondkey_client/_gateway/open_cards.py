"""Remembers which calls left a card open, because MCP has no id that survives a repeated call."""

import contextlib
import uuid
from dataclasses import dataclass, field
from typing import Any

import anyio

from secondkey_client._client import Secondkey
from secondkey_client._protocol.errors import SecondkeyError
from secondkey_client._protocol.exact_json import canonical
from secondkey_client._protocol.state import CardState


@dataclass
class CardHandle:
    """A reference to one card. One call has it at a time, so identical calls in parallel have a card each."""

    action: str
    call_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    card_id: str | None = None

    def note(self, state: CardState) -> None:
        self.card_id = state.id


class OpenCards:
    def __init__(self) -> None:
        self._handles: list[CardHandle] = []

    def take(self, tool: str, args: dict[str, Any]) -> CardHandle:
        """Returns the handle that an identical call left longest ago, or a new one."""
        action = canonical([tool, args])
        for index, handle in enumerate(self._handles):
            if handle.action == action:
                return self._handles.pop(index)
        return CardHandle(action)

    def leave(self, handle: CardHandle) -> None:
        self._handles.append(handle)

    async def withdraw_all(self, client: Secondkey) -> None:
        async def withdraw(card_id: str) -> None:
            # It may have closed meanwhile. Otherwise its deadline covers what is missed.
            with contextlib.suppress(SecondkeyError):
                await client.awithdraw(card_id)

        async with anyio.create_task_group() as tasks:
            for handle in self._handles:
                if handle.card_id:
                    tasks.start_soon(withdraw, handle.card_id)
