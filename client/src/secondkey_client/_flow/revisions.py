"""Revises a card by its id, for a caller that is not the one waiting on it."""

from collections.abc import Mapping
from typing import Any

from secondkey_client._flow import refusals
from secondkey_client._flow.draft import Draft
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.state import Reading
from secondkey_client._protocol.steps import Steps

_REVISABLE = ("needs_evidence", "requires_approval", "blocked", "auto_candidate", "approved", "rejected", "expired")


def amend(api: Api, card_id: str, changes: Mapping[str, Any]) -> Steps[Reading]:
    state = yield from api.read(card_id)
    while True:
        if state.status not in _REVISABLE:
            raise refusals.of_state(state)
        draft = Draft.of(state.card)
        draft.amend(changes, state.now)
        after, taken = yield from api.revise(state, draft.card())
        if taken:
            return after
        if after.has_closed_since(state):
            # It closed meanwhile, which the caller must hear before asking again.
            raise refusals.of_state(after)
        state = after
