"""Records, by a card's id, how its action ended and what an agent found on looking."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from secondkey_client._flow.draft import dated
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.errors import InvalidRequest
from secondkey_client._protocol.state import Reading
from secondkey_client._protocol.steps import Steps

Finding = Literal["happened", "not_happened", "still_unknown"]


def report(api: Api, card_id: str, outcome: dict[str, Any]) -> Steps[Reading]:
    state = yield from api.read(card_id)
    if state.admitted_attempt is None:
        text = f"This card was never admitted, so it has no outcome. It is {state.status}: {state.url}"
        raise InvalidRequest(text, code="not_admitted", state=state)
    return (yield from api.report(card_id, outcome | {"attempt": state.admitted_attempt}))


def observe(
    api: Api, card_id: str, effect: Finding, summary: str, evidence: Iterable[Mapping[str, Any]]
) -> Steps[Reading]:
    # The evidence must be dated after the admission, which an agent's slow clock would miss.
    state = yield from api.read(card_id)
    items = list(dated(evidence, state.now).values())
    return (yield from api.observe(card_id, {"effect": effect, "summary": summary, "evidence": items}))
