"""Helpers that make dated evidence items."""

import hashlib
import os
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any


def evidence(id: str, summary: str, **fields: Any) -> dict[str, Any]:
    """Makes an item dated now. `fields` are `source`, `version`, `max_age`, `content`, `truncated` or `answers`."""
    return {"id": id, "summary": summary, "observed_at": datetime.now(timezone.utc).isoformat()} | fields


def file_evidence(path: str | os.PathLike[str], *, max_age: str | float | timedelta | None = None) -> dict[str, Any]:
    """Makes an item whose version is the file's SHA-256. From `read_evidence`, a change voids the approval."""
    resolved, digest, size = Path(path).resolve(), hashlib.sha256(), 0
    with resolved.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
            size += len(block)
    # By the name given, so that a link which is turned to another file shows as a change of this item.
    place = hashlib.sha256(os.fsencode(os.path.abspath(path))).hexdigest()[:8]
    return evidence(
        f"{Path(path).name[:80].strip()}#{place}",
        f"The file {resolved} has {size:,} bytes.",
        source=str(resolved),
        version=f"sha256:{digest.hexdigest()}",
        max_age=max_age,
    )
