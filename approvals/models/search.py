"""The text by which a card is searched: what its page shows, without the JSON around it.

A migration fills it for older cards with these functions, so they take only plain stored values.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from django.db import models

from approvals.models.cards import Card

# Times, switches and fixed choices: searching for "2031" or "none" would otherwise find every card.
_NOT_WORDS = frozenset(
    {"kind", "prior_effect", "expires_in", "observed_at", "max_age", "sandbox", "attempt", "result", "effect"}
    | {"rejects", "valid_for", "standing", "together"}
)
_FREE_FORM = frozenset({"args", "content"})


class SearchText(models.Model):
    """A part of a card's text. Each step that brings new words adds a row, so that no step rewrites a large one."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="search_texts")
    text = models.TextField()
    """Each value once, case-folded, on a line of its own."""
    erasable = models.BooleanField()
    """False for what people wrote in their decisions, which an erasure leaves."""


def folded(text: str) -> str:
    """Normalises and case-folds a text. SQL cannot, since SQLite ignores the case of only the letters A to Z."""
    return unicodedata.normalize("NFC", text).casefold()


def as_text(values: Iterable[str]) -> str:
    return folded("\n".join(dict.fromkeys(filter(None, values))))


def values_of(document: Any, *, free_form: bool = False) -> Iterator[str]:
    """Yields the words of a card, report, observation or decision. Keys count only where the agent chose them."""
    if isinstance(document, str):
        yield document
    elif isinstance(document, (list, tuple)):
        for item in document:
            yield from values_of(item, free_form=free_form)
    elif isinstance(document, (dict, Mapping)):
        for key, value in document.items():
            if free_form:
                yield key
            if value != () and (free_form or key not in _NOT_WORDS):
                yield from values_of(value, free_form=free_form or key in _FREE_FORM)
    elif free_form or not (document is None or isinstance(document, bool)):
        yield "null" if document is None else str(document)
