"""Finds the card that an identical, earlier call left to be revised, so that repeating the call carries on with it.

Identical calls get keys with the same prefix. The rest of a key, and the start of each attempt, identify the call.
"""

from typing import Any

from secondkey_client._flow.draft import Draft, random_id
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.exact_json import digest
from secondkey_client._protocol.state import ParsedState
from secondkey_client._protocol.steps import Steps


class CardResumer:
    def __init__(self, draft: Draft) -> None:
        card = draft.card()
        self._run = card.get("run")
        self._replayable = not draft.has_random_key
        subject = card.get("action") or [card.get("conclusion"), card.get("options")]
        subject = [card["question"], card.get("schema")] if "question" in card else subject
        self._key_prefix = _short_digest([card.get("environment"), subject, card.get("execution"), self._run])
        self._call = _short_digest(str(draft.key))
        self.own_key = f"{self._key_prefix}.{self._call}"

    def new_attempt(self) -> str:
        return f"{self._call}.{random_id()}"

    def key(self, api: Api) -> Steps[str]:
        # A call with a key may come again, and must then find the card that it spent or that was rejected.
        among = {"open": "true"} if not self._replayable else {"run": self._run} if self._run else {}
        cards = yield from api.cards(key_prefix=self._key_prefix, **among)
        ours = [each for each in cards if each.key == self.own_key or self.has_spent(each)]
        left = filter(_is_resumable, cards[:1] if self._replayable else cards)
        return next((each.key for each in [*ours, *left] if each.key), self.own_key)

    def has_spent(self, card: object) -> bool:
        return isinstance(card, ParsedState) and (card.admitted_attempt or "").startswith(f"{self._call}.")


def _is_resumable(card: ParsedState) -> bool:
    """Whether the card's own call has ended. A first revision that is with people has a call still waiting on it."""
    return card.status == "needs_evidence" or (card.revision > 1 and card.status not in ("admitted", "withdrawn"))


def _short_digest(value: Any) -> str:
    return digest(value)[:24]
