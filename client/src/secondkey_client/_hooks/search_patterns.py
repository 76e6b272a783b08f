"""Whether a search can match anything in a file. Without this, each search of a project with a `.env` would ask."""

import re
from pathlib import Path

LARGEST_FILE = 1024 * 1024

# In these forms no letter is optional, in any of the dialects of grep and ripgrep.
_PLAIN = r"(?:\.[*+?]?|\\[bswd][*+]?|\\[.|()\[\]/*$-]|[^.\\*+?{}\[\]\n])*"


def may_match(pattern: str | None, file: Path) -> bool:
    """False only if each alternative of a plain pattern has a word that the file lacks."""
    if pattern is None or not re.fullmatch(_PLAIN, pattern):
        return True
    try:
        with file.open("rb") as opened:
            content = opened.read(LARGEST_FILE + 1)
    except OSError:
        return True
    # Without its null bytes, UTF-16 reads as ASCII.
    text = content.replace(b"\0", b"").decode(errors="replace").lower()
    alternatives = re.sub(r"\\[bswd]", " ", pattern).lower().split("|")
    return len(content) > LARGEST_FILE or any(
        all(word in text for word in re.findall(r"\w+", each, re.ASCII)) for each in alternatives
    )
