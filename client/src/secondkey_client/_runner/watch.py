"""Puts the files of `--watch` on the card as evidence. One that changes after the approval ends the call."""

import os
from collections.abc import Iterable
from typing import Any

from secondkey_client._flow.evidence_items import file_evidence
from secondkey_client._flow.shell_hints import WATCHED_FILE_CHANGED
from secondkey_client._protocol.errors import EvidenceNeeded
from secondkey_client._protocol.state import CardState

CHANGED = "A watched file changed after it was put on the card, so nothing ran. Make the same call to ask again."


class Watch:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list({os.path.abspath(path): path for path in paths}.values())
        self._versions: list[str] = []
        self._was_approved = False

    def read(self) -> list[dict[str, Any]]:
        for path in self._paths:
            # Reading a pipe or a device might never end.
            if not os.path.isfile(path):
                raise ValueError(f"--watch needs a regular file, and there is none at {path}.")
        items = [file_evidence(path) for path in self._paths]
        self._versions = [item["version"] for item in items]
        # Undated, so that the flow dates them by the server's clock.
        return [{name: value for name, value in item.items() if name != "observed_at"} for item in items]

    def has_changed(self) -> bool:
        """Whether a file has changed since the last `read`."""
        before = self._versions
        try:
            self.read()
        except (OSError, ValueError):
            return True
        return self._versions != before

    def on_state(self, state: CardState) -> None:
        """Raises once a file has changed. The flow would put the new hash on the card, and a rule might admit it."""
        if self._was_approved and any(each["code"] == "approval_evidence_mismatch" for each in state.data["reasons"]):
            # This kind of refusal leaves the card open, for the repeated call to revise.
            raise EvidenceNeeded(f"{CHANGED} Card: {state.url}", code=WATCHED_FILE_CHANGED, state=state)
        self._was_approved |= state.next == "preflight"
