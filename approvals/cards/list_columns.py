"""The columns of a card's row from which the inbox and other lists are drawn."""

import json
from typing import Any

from admission.card.facts import BlockKind
from admission.engine import Result
from admission.state.card_state import CardState
from approvals.display.values import previews
from approvals.models import Card

_LONGEST_LISTED_STATE = 16_000
# PostgreSQL limits the size of an index entry.
_LONGEST_INBOX_KEY = 1000


def columns(result: Result, state_text: str) -> dict[str, Any]:
    case, before = result.case, result.before.blocks if result.before else []
    found: dict[str, Any] = {
        "gist_text": previews.gist(case.card, case.state, case.now).model_dump_json(exclude_defaults=True),
        "short_state_text": short_state_text(case.state, state_text),
        "finished_voters": "".join(f"\n{name}\n" for name in result.finished_voters),
    }
    if any(each.kind is not BlockKind.IN_FLIGHT and each not in before for each in result.after.blocks):
        found["has_new_claim"] = True
    return found


def inbox_key(card: Card, result: Result) -> str:
    """Returns `Card.inbox_key` for a card that has no decisions.

    A group goes on seeing a card that has left it, which no key expresses. So an empty key stays empty.
    """
    state, before, after = result.case.state, result.before, result.after
    if not state.is_open or after.blocks or (before and not (card.inbox_key and before.groups <= after.groups)):
        return ""
    key = json.dumps([state.status, *sorted(after.groups)])
    return key if len(key) <= _LONGEST_INBOX_KEY else ""


def short_state_text(state: CardState, state_text: str) -> str | None:
    """For a large state: a copy without the parts that can be as large as a body. No list shows them."""
    if len(state_text) <= _LONGEST_LISTED_STATE:
        return None
    short = state.model_copy(
        update={
            "requirements": state.requirements.model_copy(update={"targets": ()}),
            "unknown_effect": state.unknown_effect and state.unknown_effect.model_copy(update={"conflict_keys": []}),
            "requests": list({each.by: each.model_copy(update={"text": ""}) for each in state.requests}.values()),
            "reasons": tuple({each.code: each for each in state.reasons}.values()),
        }
    )
    return short.model_dump_json(exclude_defaults=True)
