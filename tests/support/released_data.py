"""The data directories stored in `tests/fixtures`, one for each release, and a way to work on one in this process."""

import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from approvals.config import databases, keys

FIXTURES = Path(__file__).parent.parent / "fixtures"
RELEASES = sorted(FIXTURES.glob("data-*"))
ERASED_TEXT = "What the erased card held"


def unpack(release, data_dir):
    """Writes that release's data directory, and returns what a later release must find in it."""
    data_dir.mkdir(mode=0o700)
    (data_dir / keys.SECRET_KEY_FILE).write_text((release / "sample_key.txt").read_text())
    with closing(sqlite3.connect(data_dir / keys.DATABASE_FILE)) as database:
        database.executescript((release / "database.sql").read_text("utf-8"))
    return json.loads((release / "expected.json").read_text("utf-8"))


@contextmanager
def working_in(data_dir, database=None):
    """Points Django at this data directory. No worker runs, so nothing is sent."""
    key_file, before = data_dir / keys.SECRET_KEY_FILE, connections["default"]
    own = ConnectionHandler({"default": database or databases.sqlite(data_dir / keys.DATABASE_FILE)})["default"]
    # The tests' own hasher comes first, to be quick. A stored password needs the real one.
    hashers = [f"django.contrib.auth.hashers.{name}PasswordHasher" for name in ("MD5", "PBKDF2")]
    key = key_file.read_text().strip() if key_file.exists() else ""
    with override_settings(DATA_DIR=data_dir, SECRET_KEY=key, PASSWORD_HASHERS=hashers):
        connections["default"] = own
        try:
            yield
        finally:
            own.close()
            connections["default"] = before


def stable_fields(state):
    """Returns the fields of a card's API state that no later release may change. Wording is left out."""
    names = "status next revision digest seq card edited matrix_version expires_at valid_until standing"
    fields = {name: state.get(name) for name in [*names.split(), "unsettled", "acceptance"]}
    parts = {
        "reasons": ["code"],
        "decisions": ["decision", "by", "reason", "revision", "digest", "at"],
        "approvals_needed": ["rule", "count", "have"],
        "observations": ["effect", "summary", "by"],
        "evidence_requests": ["id", "text", "answered"],
    }
    fields |= {part: [[each[name] for name in inner] for each in state[part]] for part, inner in parts.items()}
    ends = {"admission": "attempt", "outcome": "result", "takeover": "by", "answer": "decision"}
    return fields | {part: state[part] and state[part][name] for part, name in ends.items()}
