"""Reads a click or a sent form from Slack's payload."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any
from uuid import UUID

from admission.card.lifecycle import Verdict
from admission.routing import chat_decisions

Payload = dict[str, Any]


@dataclass(frozen=True)
class Interaction:
    key: str
    """It is the same in each delivery, whose envelopes may differ."""
    team_id: str
    user_id: str
    channel_id: str
    trigger_id: str
    verdict: Verdict
    card_id: UUID
    digest: str
    form_key: str = ""
    """It is empty for a click, and the same each time that one form is sent."""
    values: dict[str, str] = field(default_factory=dict)

    @property
    def metadata(self) -> str:
        """What a form carries from the click that opened it. So its digest is that of the message that was read."""
        return f"{self.channel_id} {self.card_id} {self.digest}"


def read(payload: Payload) -> Interaction | None:
    """Returns None for what decides nothing, such as a click on a link."""
    match payload:
        case {"type": "block_actions", "actions": [{"action_id": name} as action]} if name in chat_decisions.VERDICTS:
            key = _key(payload["user"]["id"], action["action_ts"], name, action["value"])
            return _interaction(payload, key, name, f"{payload['channel']['id']} {action['value']}")
        case {"type": "view_submission", "view": {"callback_id": name} as view} if name in chat_decisions.VERDICTS:
            values = {block: _value(inputs[block]) for block, inputs in view["state"]["values"].items()}
            key = _key(view["id"], payload["trigger_id"])
            return _interaction(payload, key, name, view["private_metadata"], form_key=_key(view["id"]), values=values)
    return None


def _interaction(payload: Payload, key: str, name: str, metadata: str, **form: Any) -> Interaction:
    channel_id, card_id, digest = metadata.split(" ")
    # In a shared channel, `payload["team"]` may be our workspace although the person is from another.
    team_id, user_id = payload["user"].get("team_id", ""), payload["user"]["id"]
    trigger_id = payload["trigger_id"]
    return Interaction(key, team_id, user_id, channel_id, trigger_id, Verdict(name), UUID(card_id), digest, **form)


def _value(state: Payload) -> str:
    chosen = state.get("selected_option") or next(iter(state.get("selected_options") or ()), state)
    return str(chosen.get("value") or "").strip()


def _key(*parts: str) -> str:
    return sha256(" ".join(parts).encode()).hexdigest()
