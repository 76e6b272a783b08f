"""Parses the event that a host writes to the hook's standard input, and checks it before anything relies on it."""

import os
from typing import Any

from secondkey_client._protocol.exact_json import digest, loads

SHELL_TOOLS = ("Bash", "run_shell_command")


class Event:
    def __init__(self, raw: bytes) -> None:
        try:
            data = loads(raw, object_pairs_hook=_refuse_duplicate_keys)
        except KeyError as error:
            raise ValueError(f"The hook's input gives the key {error} twice.") from None
        except (ValueError, ArithmeticError, RecursionError):
            data = None
        if not isinstance(data, dict):
            raise ValueError("The hook's input is not a JSON object.")
        self.data: dict[str, Any] = data
        self.name = self._text("hook_event_name")
        self.call_id = data.get("tool_use_id") or None
        self.subagent = data.get("agent_id") or None

    @property
    def session(self) -> str:
        return self._text("session_id")

    @property
    def cwd(self) -> str:
        return os.path.abspath(self._text("cwd"))

    @property
    def tool(self) -> str:
        return self._text("tool_name")

    @property
    def args(self) -> dict[str, Any]:
        if not isinstance(args := self.data.get("tool_input"), dict):
            raise ValueError("The hook's input has no object called tool_input.")
        return args

    def _text(self, name: str) -> str:
        if not (isinstance(value := self.data.get(name), str) and value.strip()):
            raise ValueError(f"The hook's input has no text called {name}.")
        return value


def _refuse_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Raises for a key that occurs twice, since the host might run the value that no reviewer saw."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise KeyError(key)
        members[key] = value
    return members


def fingerprint(*values: Any) -> str:
    return digest(list(values))[:32]
