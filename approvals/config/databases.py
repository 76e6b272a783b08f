"""Django's settings for the two databases."""

from pathlib import Path
from typing import Any

import environ

# Beside `SECONDKEY_THREADS`, `live.bounds` has one thread for the stop switch, two for decisions and one for checks.
_RESERVED_THREADS = 4
# These are for the poll for lost wake-ups, and for Celery's threads when they run in the same process. A web thread
# that has just finished may occupy one a moment longer, as `live.threads` explains.
_BACKGROUND_CONNECTIONS = 2
SQLITE_WAIT_SECONDS = 20
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    # Erased text would otherwise stay in the file's free space.
    "secure_delete=ON",
    # The size is in KiB. Each thread has a cache of its own, which every other thread's commit empties.
    "cache_size=-256",
)


def sqlite(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that later wants to write fails at once, without waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": SQLITE_WAIT_SECONDS,
            "init_command": "; ".join(f"PRAGMA {each}" for each in _PRAGMAS),
        },
    }


def postgresql(url: str, threads: int) -> dict[str, Any]:
    database: dict[str, Any] = environ.Env.db_url_config(url)
    size = threads + _RESERVED_THREADS + _BACKGROUND_CONNECTIONS
    pool = {"min_size": 1, "max_size": size, "timeout": 5, "reconnect_timeout": 5}
    # Planning takes PostgreSQL longer than running most of our statements, so it is asked to keep the plans.
    prepared = {"server_side_binding": True, "prepare_threshold": 2}
    # Without these, a request would wait for hours on a server that has gone without closing its connections.
    keepalives = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3, "tcp_user_timeout": 25_000}
    options = {"connect_timeout": 5, "pool": pool, **keepalives, **prepared} | database.get("OPTIONS", {})
    return database | {"ENGINE": "approvals.db.postgresql", "OPTIONS": options}
