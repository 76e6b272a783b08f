"""What an erasure leaves of a card, a report, an observation, an answer and facts."""

from typing import Any

from admission.card.document import Card
from admission.card.kinds import ERASED_TEXT, KINDS

ERASED = "erased"
_NAMES = {"key", "kind", "environment", "run", "effect"}


def erased_card(card: Card) -> dict[str, Any]:
    """Returns the card with only its names."""
    kind, names = KINDS[card.kind], card.model_dump(mode="json", include=_NAMES, exclude_none=True)
    subject = kind.erased_subject(getattr(card, kind.subject_field))
    return names | {"title": card.subject.tool, kind.subject_field: subject} | {key: {} for key in kind.detail_fields}


def erased_report(report: dict[str, Any]) -> dict[str, Any]:
    return {"attempt": report["attempt"], "result": report["result"], ERASED: True}


def erased_observation(observation: dict[str, Any]) -> dict[str, Any]:
    return {"effect": observation["effect"], "summary": ERASED_TEXT, "evidence": [], ERASED: True}


def erased_answer(_answer: dict[str, Any]) -> dict[str, Any]:
    return {ERASED: True}


def erased_facts(_facts: dict[str, Any]) -> dict[str, Any]:
    return {"facts": {}, ERASED: True}


def with_action_hash(left: Card, action_hash: str) -> Card:
    """Gives an erased card the hash of its original action, so that it is not taken for a call with no arguments."""
    vars(left)["fingerprint"] = action_hash
    return left
