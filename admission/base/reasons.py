"""`Reason`, the code and translatable text that explain every answer, and helpers to build such texts."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel, Field


def gettext_noop(text: str) -> str:
    """Marks a text for translation. Pages translate it later, in their reader's language."""
    return text


class Phrase(str):
    """An English message that carries its template and parameters, so that a page can translate it."""

    text: str
    params: dict[str, object]


def phrase(text: str, /, **params: object) -> str:
    """Marks a text for translation, and fills it in."""
    result = Phrase(text % params)
    result.text, result.params = text, params
    return result


class Reason(BaseModel, frozen=True):
    code: str
    text: str
    params: dict[str, str] = {}
    rule: str | None = None
    budget: str | None = None
    lookup: str | None = None
    """The lookup that this reason is about, or for lack of whose facts it arose."""
    until: datetime | None = None
    """When a block by the hour or by a budget will end, if nothing else changes."""
    pointer: str | None = None
    """The place in the card that is at fault, as a JSON pointer."""
    boundary: str | None = None
    missing: tuple[str, ...] | None = None
    card: str | None = None
    """The id of another card that this reason is about."""
    own: bool | None = None
    """Whether that card, if it blocks this one, is of the same agent."""
    because: "tuple[Reason, ...]" = Field(default=(), exclude=True)
    """In a refusal, the reasons that its `why` parameter quotes, so that a page can translate them too."""

    @property
    def message(self) -> str:
        return self.text % self.params


def reason(code: str, text: str, /, **params: object) -> Reason:
    return Reason(code=code, text=text, params={name: str(value) for name, value in params.items()})


def with_fields(original: Reason, **fields: object) -> Reason:
    return original.model_copy(update=fields)


def clipped(text: str, most: int = 120) -> str:
    return text if len(text) <= most else f"{text[:most]}… (+{len(text) - most})"


def listed(names: Iterable[str], most: int = 5) -> str:
    """Joins names for a message, which must stay short however many an agent sent."""
    everything = list(names)
    shown = ", ".join(clipped(name) for name in everything[:most])
    return shown if len(everything) <= most else f"{shown} (+{len(everything) - most})"
