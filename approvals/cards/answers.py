"""Reads the values with which people have answered a question."""

from collections.abc import Iterable
from typing import Any

from admission.card.lifecycle import Verdict
from approvals.models import Card, Content, Decision


def given(decisions: Iterable[Decision]) -> dict[int, dict[str, Any]]:
    """Maps the `seq` of each answer among a card's decisions to `{"value": …}`, or to `{"erased": True}`."""
    ids = {each.seq: each.content_id for each in decisions if each.content_id}
    contents = Content.objects.in_bulk(ids.values()) if ids else {}
    return {seq: contents[content_id].value for seq, content_id in ids.items()}


def agreed(card: Card, values: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """Picks from `given` the answer that closed the card, which is the last. It is empty until there is one."""
    is_answered = card.state.answer and card.state.answer.decision == Verdict.ANSWER
    return values[max(values)] if is_answered else {}
