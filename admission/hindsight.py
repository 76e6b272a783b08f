"""What the matrix demanded of a past revision, worked out again for its record."""

from collections.abc import Iterable

from admission.assessment import assess
from admission.card import Card
from admission.demands import Demands
from admission.facts import Agent
from admission.matrix import Matrix


def demands(card: Card, agent: str, versions: Iterable[Matrix], *, before_people: bool) -> Demands | None:
    """`versions` are those that were in force while it was open, oldest first. None if there are none."""
    caller, found = Agent(agent, frozenset({card.environment or ""})), None
    for matrix in versions:
        assessment = assess(card, caller, matrix, found)
        found = assessment.held if before_people else assessment.unheld
    return found
