"""What a list shows of a card. It is stored in the card's row, so that no list reads a body.

It is not in `models`, because the code that builds it must be importable without Django's apps.
"""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

SHOWN_IN_ANY_STATE = {"title", "arguments", "more_arguments", "question", "options", "unknowns"}
"""The fields that depend on the body and its facts alone. The others are set only while the card waits for a person."""


class TitleValue(BaseModel, frozen=True):
    """What a title shows of one of the card's values."""

    path: str
    kind: Literal["text", "literal", "money", "date", "list", "rows", "fields", "missing"]
    """A `literal` is a number, true, false or null. Of `rows` and `fields`, only their number is shown."""
    pieces: tuple[str, ...] = ()
    """Its text. Between two pieces stood a secret."""
    items: tuple["TitleValue", ...] = ()
    more: int = 0
    """How many characters, items, rows or fields are left out. For a date it is 1 if a part of a second is."""
    currency: str | None = None
    lacks_currency: bool = False
    """Its field has the path to a currency, which leads to no code."""
    is_quoted: bool = False
    """An amount that the agent sent as a text, which its tool may treat otherwise than a number."""
    minor_units: bool = False
    unit: str | None = None


Title = tuple[str | TitleValue, ...]
"""The admin's words, and the values between them."""


class Gist(BaseModel, frozen=True):
    title: Title = ()
    """From the tool's `show`. It may hold facts, so it never goes to an agent."""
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
