"""Turns a model's tool call into an action, for the adapters and the gateway."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from secondkey_client._client import Secondkey
from secondkey_client._flow.action import Action
from secondkey_client._flow.draft import MAX_RUN_LENGTH
from secondkey_client._protocol.exact_json import MASK, dumps

PerCall = Callable[[str, dict[str, Any]], Mapping[str, Any] | None]
"""Given a tool's name and arguments, returns keywords for `Secondkey.action`."""


class ToolCalls:
    def __init__(self, client: Secondkey | None, per_call: PerCall | None, options: Mapping[str, Any]) -> None:
        self.client = client or Secondkey()
        self._per_call = per_call
        self._options = options

    def action(
        self,
        tool: str,
        args: Mapping[str, Any],
        *,
        conversation: str,
        call_id: str,
        more_unknowns: Sequence[str] = (),
        **last: Any,
    ) -> Action:
        """Builds the action. The same conversation and call id always lead to the same card, which admits one run."""
        own = self._per_call(tool, dict(args)) if self._per_call else None
        options = {"run": conversation[:MAX_RUN_LENGTH], "editable": True, **self._options, **(own or {}), **last}
        options |= {"key": dumps([conversation, call_id]), "pick_up": True}
        if more_unknowns:
            given = options.get("unknowns") or ()
            options["unknowns"] = [*([given] if isinstance(given, str) else given), *more_unknowns]
        if _contains_mask(args):
            # An edit would hand the tool the mask in place of the secret.
            options["editable"] = False
        return self.client.action(tool, args, **options)


def _contains_mask(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_contains_mask, [*value, *value.values()]))
    return any(map(_contains_mask, value)) if isinstance(value, list) else value == MASK
