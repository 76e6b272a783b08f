"""Names for mail and chat, where no escaping works everywhere. So whatever could act is swapped for a look-alike."""

import re
import unicodedata

from approvals.display.values import masks
from approvals.display.values.text import spelled_out

LONGEST = 60
_TO_FULL_WIDTH = 0xFEE0
# Between two letters or digits these start no markup, command or link. A full stop there can make a host name.
_JOINS = re.compile(r"(?<=[^\W_])[-_/.](?=[^\W_])")
# Some services take a full-width at sign or full stop for the real one.
_SWAPS = {"@": "(at)", ".": "\N{ONE DOT LEADER}", "\N{IDEOGRAPHIC FULL STOP}": "\N{ONE DOT LEADER}"}


def inert(name: str, *, by_admin: bool = False) -> str:
    """One short line with no secret, markup, mention or link. What an admin named keeps its full stops."""
    for start, end in reversed(masks.find(name)):
        name = name[:start] + masks.MASK + name[end:]
    name = spelled_out(" ".join(name.split()))
    joins = {each.start() for each in _JOINS.finditer(name) if by_admin or each[0] != "."}
    shown = "".join(sign if at in joins else _harmless(sign) for at, sign in enumerate(name[: LONGEST + 1]))
    return shown if len(shown) <= LONGEST else f"{shown[: LONGEST - 1]}…"


def _harmless(sign: str) -> str:
    if swap := _SWAPS.get(unicodedata.normalize("NFKC", sign)):
        return swap
    if not sign.isprintable():
        return "\N{REPLACEMENT CHARACTER}"
    return chr(ord(sign) + _TO_FULL_WIDTH) if sign.isascii() and not sign.isalnum() and sign != " " else sign
