"""Estimates the least time in which a card can be read. It feeds a report, and refuses no approval."""

from datetime import timedelta

from admission.base import jsontext
from admission.card.document import Card

CHARACTERS_A_SECOND = 50
SHORTEST = timedelta(seconds=2)
LONGEST = timedelta(seconds=30)
"""Nobody reads all of a large patch, so more than this is never expected."""


def time_needed(card: Card) -> timedelta:
    """Counts only what an approval must rest on: the action, the unknowns and the summaries of the evidence."""
    action = card.subject
    texts = [action.tool, jsontext.dumps(action.args), *card.unknowns, *(item.summary for item in card.evidence)]
    return min(max(timedelta(seconds=sum(map(len, texts)) / CHARACTERS_A_SECOND), SHORTEST), LONGEST)
