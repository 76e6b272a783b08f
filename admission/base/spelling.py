"""Reduces the ways to write an id to one, so that an agent cannot make one thing look like two."""

import re
import unicodedata
from decimal import Decimal

from admission.base import amounts

# In the digits of any script, which a service's own parser may well read.
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?")


def one_spelling(label: str) -> str:
    """A service may well take `7`, `"7"` and `"007"`, or `Ann` and ` ann`, for the same customer."""
    # Spaces come first, since only the ordinary one counts as printable.
    spaced = " ".join(label.split())
    visible = spaced if spaced.isprintable() else "".join(filter(str.isprintable, spaced))
    text = unicodedata.normalize("NFKC", visible).casefold().strip()
    return amounts.format_amount(Decimal(text)) if len(text) <= 1000 and _NUMBER.fullmatch(text) else text
