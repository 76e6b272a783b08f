"""An empty SQLite database with every migration applied, which tests copy because migrating takes seconds.

It holds only what the migrations make. `migrate` still runs on each copy, and adds the keys and the starter matrix.
"""

import hashlib
import tempfile
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from approvals.config.keys import DATABASE_FILE
from tests.support.paths import ROOT
from tests.support.server import Server

_MIGRATE = """
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
executor = MigrationExecutor(connection)
executor.migrate(executor.loader.graph.leaf_nodes())
connection.close()
"""


def cached_schema(cache_dir):
    """Returns the database's path, and first builds it unless another worker or an earlier run has."""
    path = cache_dir / f"{_fingerprint()}.sqlite3"
    with FileLock(cache_dir / "lock"):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=cache_dir) as directory:
                server = Server(Path(directory), settings={"SECONDKEY_SECRET_KEY": "unused " * 8})
                server.data_dir.mkdir()
                server.cli("shell", "--command", _MIGRATE)
                (server.data_dir / DATABASE_FILE).replace(path)
    return path


def _fingerprint():
    """A hash of everything that decides the schema. Migrations take their custom fields from the models."""
    sources = sorted(path for folder in ("migrations", "models") for path in ROOT.glob(f"approvals/{folder}/*.py"))
    parts = [
        _MIGRATE,
        version("django"),
        version("django-allauth"),
        (ROOT / "approvals/config/settings.py").read_text(),
    ]
    parts += [f"{path.name}\n{path.read_text('utf-8')}" for path in sources]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
