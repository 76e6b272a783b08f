"""Words what a person acknowledges, on the page and in Slack."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from admission.card.document import Card, Effect
from admission.policy.requirements import Requirements


def acknowledgement(card: Card, requirements: Requirements) -> str:
    """Returns the statement that the person must tick before approving."""
    unknowns = [_("I have read what the agent does not know.")] if card.unknowns else []
    return " ".join(unknowns + risks_in_words(requirements.effects))


def risks_in_words(effects: Collection[Effect]) -> list[str]:
    risks = {
        Effect.IRREVERSIBLE_WRITE: _("I know that this cannot be undone."),
        Effect.SENSITIVE_WRITE: _("I know that this changes something sensitive."),
        Effect.EXTERNAL: _("I know that this reaches outside our systems."),
        Effect.UNKNOWN: _("I know that the matrix does not say what this tool does."),
    }
    return [words for effect, words in risks.items() if effect in effects]
