"""Reports, observes and revises a card by its id, for a caller that is not the one waiting on it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from secondkey_client._flow import refusals
from secondkey_client._flow.draft import Draft, dated
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.errors import InvalidRequest
from secondkey_client._protocol.state import ParsedState
from secondkey_client._protocol.steps import Steps

ObservedEffect = Literal["happened", "not_happened", "still_unknown"]
_REVISABLE = ("needs_evidence", "requires_approval", "blocked", "auto_candidate", "approved", "rejected", "expired")


def report(api: Api, card_id: str, outcome: dict[str, Any]) -> Steps[ParsedState]:
    state = yield from api.read(card_id)
    if state.admitted_attempt is None:
        text = f"This card was never admitted, so it has no outcome. It is {state.status}: {state.url}"
        raise InvalidRequest(text, code="not_admitted", state=state)
    return (yield from api.report(card_id, outcome | {"attempt": state.admitted_attempt}))


def observe(
    api: Api, card_id: str, effect: ObservedEffect, summary: str, evidence: Iterable[Mapping[str, Any]]
) -> Steps[ParsedState]:
    # The evidence must be dated after the admission, which an agent's slow clock would miss.
    state = yield from api.read(card_id)
    items = list(dated(evidence, state.now).values())
    return (yield from api.observe(card_id, {"effect": effect, "summary": summary, "evidence": items}))


def amend(api: Api, card_id: str, changes: Mapping[str, Any]) -> Steps[ParsedState]:
    state = yield from api.read(card_id)
    while True:
        if state.status not in _REVISABLE:
            raise refusals.for_state(state)
        draft = Draft(state.card)
        draft.amend(changes, state.now)
        card = draft.card()
        del card["key"]  # A revision may leave it out, and the draft makes one up for a card that has none.
        after, taken = yield from api.revise(state, card)
        if taken:
            return after
        if after.has_closed_since(state):
            # It closed meanwhile, which the caller must learn before asking again.
            raise refusals.for_state(after)
        state = after
