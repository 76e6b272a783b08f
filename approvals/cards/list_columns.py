"""Computes the columns of a card's row from which the inbox and other lists are rendered."""

import json
from typing import Any

from admission.card.facts import BlockKind
from admission.card.lifecycle import Status
from admission.engine import Result
from admission.policy import catalogue
from admission.policy.show import roots_of
from admission.state.card_state import Acceptance, CardState
from admission.state.case import Case
from approvals.cards import queue_order
from approvals.display.values import previews, titles
from approvals.gists import SHOWN_IN_ANY_STATE, Gist, Title
from approvals.models import Card

_LONGEST_LISTED_STATE = 16_000
# PostgreSQL limits the size of an index entry.
_LONGEST_INBOX_KEY = 1000


def columns(card: Card, result: Result, state_text: str, *, has_new_body: bool) -> dict[str, Any]:
    case, before = result.case, result.before.blocks if result.before else []
    values: dict[str, Any] = {
        "gist_text": _gist_text(card, case, is_new=result.before is None, has_new_body=has_new_body),
        "short_state_text": short_state_text(case.state, state_text),
        "finished_voters": "".join(f"\n{name}\n" for name in result.finished_voters),
        **queue_order.columns(card, case, is_new=result.before is None),
    }
    is_claiming = any(each.kind is not BlockKind.IN_FLIGHT and each not in before for each in result.after.blocks)
    frees_addresses = not result.after.blocks and any(each.conflict_key.addresses for each in before)
    if is_claiming or frees_addresses:
        values["has_new_claim"] = True
    return values


def _gist_text(card: Card, case: Case, *, is_new: bool, has_new_body: bool) -> str:
    """Reads the body only if the card is open or waits for a person. Otherwise the stored gist has all it needs."""
    state = case.state
    awaits_decision = state.status is Status.REQUIRES_APPROVAL or state.acceptance is Acceptance.PENDING
    if has_new_body or awaits_decision or state.unsettled or state.open_takeover:
        gist, kept = previews.gist(case.card, state, case.now), None
    else:
        gist, kept = Gist.model_validate_json(card.gist_text), SHOWN_IN_ANY_STATE
    if (title := _title(card, case, is_new=is_new)) != gist.title:
        gist = gist.model_copy(update={"title": title})
    return gist.model_dump_json(include=kept, exclude_defaults=True)


def _title(card: Card, case: Case, *, is_new: bool) -> Title:
    """An open card's title follows its facts and the matrix. A closed one keeps the title under which it ended."""
    if case.state.erasure:
        return ()
    if not (is_new or card.is_open or case.state.is_open):
        return Gist.model_validate_json(card.gist_text).title
    show = catalogue.show_for(case.card, case.agent.name, case.matrix)
    return titles.title(show, roots_of(case.card.subject.args, case.looked_up)) if show else ()


def inbox_key(card: Card, result: Result) -> str:
    """Returns `Card.inbox_key` for a card that has no decisions.

    A group goes on seeing a card that has left it, which no key expresses. So an empty key stays empty.
    """
    state, before, after = result.case.state, result.before, result.after
    if not state.is_open or after.blocks or (before and not (card.inbox_key and before.groups <= after.groups)):
        return ""
    body = result.case.card
    key = json.dumps([state.status, [card.agent_id, body.environment or "", body.subject.tool], *sorted(after.groups)])
    return key if len(key) <= _LONGEST_INBOX_KEY else ""


def short_state_text(state: CardState, state_text: str) -> str | None:
    """Returns a copy of a large state without the parts that can be as large as a body. No list shows them."""
    if len(state_text) <= _LONGEST_LISTED_STATE:
        return None
    short = {
        "requirements": state.requirements.model_copy(update={"targets": ()}),
        "unknown_effect": state.unknown_effect and state.unknown_effect.model_copy(update={"conflict_keys": []}),
        "requests": list({each.by: each.model_copy(update={"text": ""}) for each in state.requests}.values()),
        "reasons": tuple({each.code: each for each in state.reasons}.values()),
        "would_be": state.would_be and state.would_be.model_copy(update={"reasons": ()}),
    }
    return state.model_copy(update=short).model_dump_json(exclude_defaults=True)
