"""Records what an agent found when it looked at an action's effect."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from secondkey_client._api import Api
from secondkey_client._draft import dated
from secondkey_client._state import Reading
from secondkey_client._steps import Steps

Finding = Literal["happened", "not_happened", "still_unknown"]


def observe(
    api: Api, card_id: str, effect: Finding, summary: str, evidence: Iterable[Mapping[str, Any]]
) -> Steps[Reading]:
    # The evidence must be dated after the admission, which an agent's slow clock would miss.
    state = yield from api.read(card_id)
    items = list(dated(evidence, state.now).values())
    return (yield from api.observe(card_id, {"effect": effect, "summary": summary, "evidence": items}))
