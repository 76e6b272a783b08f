"""What a list shows of a card. It is stored in the card's row, so that no list reads a body.

It is not in `models`, because the code that builds it must be importable without Django's apps.
"""

from datetime import datetime

from pydantic import BaseModel

SHOWN_IN_ANY_STATE = {"arguments", "more_arguments", "question", "options", "unknowns"}
"""The fields that depend on the body alone. The others are set only while the card waits for a person."""


class Gist(BaseModel, frozen=True):
    arguments: tuple[str, ...] = ()
    """The first few arguments, each as a name and a shortened value, with secrets masked."""
    more_arguments: int = 0
    has_large_arguments: bool = False
    """Whether the arguments alone are too large to show among other cards."""
    question: str = ""
    """The start of a review's or a choice's title, or else of its conclusion."""
    options: int = 0
    unknowns: int = 0
    aging_at: datetime | None = None
    """When the first item of evidence starts to age."""
    first_target: str = ""
    more_targets: int = 0
    first_criterion: str = ""
    more_criteria: int = 0
