"""Writes the shell command that recovers from a refusal. The user fills in the words in capitals."""

import json
import shlex
from typing import Any

from secondkey_client._protocol.errors import EffectUnknown, EvidenceNeeded, SecondkeyError
from secondkey_client._protocol.state import CardState

WATCHED_FILE_CHANGED = "watched_file_changed"

_FINDING = {"id": "finding", "summary": "WHAT YOU FOUND"}
_PLACEHOLDERS: dict[str, Any] = {
    "scope": {"targets": ["WHAT IT TOUCHES"]},
    "effect": "EFFECT",
    "evidence": [_FINDING],
    "success_criteria": ["HOW TO TELL THAT IT WORKED"],
    "stop_conditions": ["WHEN TO STOP"],
    "rollback": "HOW TO UNDO IT",
    "access": {"read_paths": ["WHAT IT READS"]},
    "requested_by": "USERNAME",
}


def hint_for(error: SecondkeyError) -> str | None:
    state = error.state
    if error.code == WATCHED_FILE_CHANGED:
        return None
    if state and isinstance(error, EvidenceNeeded):
        return revise_hint(state)
    if isinstance(error, EffectUnknown) and error.card_id:
        return observe_hint(error.card_id)
    if state and state.next == "observe" and state.data.get("unsettled"):
        return observe_hint(state.id)
    return None


def revise_hint(state: CardState) -> str:
    missing = [name for each in state.data["reasons"] for name in each.get("missing") or ()]
    if "execution" in missing:
        return "A revision cannot say how a process runs. State `execution` on the card itself, and ask again."
    fields = {name: _PLACEHOLDERS[name] for name in missing if name in _PLACEHOLDERS}
    unusable = [each["id"] for each in state.data["evidence"] if each["freshness"] not in ("fresh", "aging")]
    items = [_FINDING | {"id": name} for name in unusable]
    items += [_FINDING | {"id": f"answer-{name}", "answers": [name]} for name in state.requests]
    if items:
        fields["evidence"] = items
    command = f"printf %s {shlex.quote(json.dumps(fields))} | secondkey-agent revise {shlex.quote(state.id)} -"
    return f"Supply what is missing, then make the same call again:\n  {command}"


def observe_hint(card_id: str) -> str:
    command = f"secondkey-agent observe {shlex.quote(card_id)} EFFECT --summary 'WHAT YOU FOUND'"
    return f"Look, then record it. EFFECT is happened, not_happened or still_unknown:\n  {command}"
