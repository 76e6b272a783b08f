"""Makes a database ready to serve."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from approvals.audit import linking, token_hashes
from approvals.cards import receipts
from approvals.config import keys
from approvals.core import changes, secret_key
from approvals.db import locks
from approvals.models import Installation, append_only
from approvals.operations import hash_key_setup

MIGRATION_LOCK = "migrate.lock"


def needs_migration() -> bool:
    # Loading the migrations would be a tenth of the time that `secondkey pause` takes.
    by_app = ((app.label, Path(app.path).glob("migrations/[!_]*.py")) for app in apps.get_app_configs())
    on_disk = {(label, path.stem) for label, paths in by_app for path in paths}
    if on_disk <= MigrationRecorder(connection).applied_migrations().keys():
        return False
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def is_ready() -> bool:
    """Whether `migrate` has run to its end for this version."""
    return not needs_migration() and Installation.objects.exists()


@contextmanager
def migrating() -> Iterator[None]:
    """Acquires the migration lock. Several processes may start at once, and only one may migrate."""
    if connection.vendor == "sqlite":
        from filelock import FileLock  # Here, so that `secondkey pause` need not load it.

        with FileLock(settings.DATA_DIR / MIGRATION_LOCK, mode=0o600):
            yield
        return
    with locks.long_transactions():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s, 0)", [locks.Scope.MIGRATION.value])
        try:
            yield
        finally:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s, 0)", [locks.Scope.MIGRATION.value])


def prepare() -> None:
    """Sets up what migrations do not: triggers, keys, the audit chain and the first matrix. It is safe to repeat."""
    append_only.enforce()
    call_command("createcachetable", verbosity=0)
    receipts.create_first_key()
    # What follows either refuses this key, or accepts it and starts the chain.
    with suppress(secret_key.WrongSecretKey):
        linking.start()
    if not Installation.objects.exists():
        from approvals.matrices import versions  # Here, so that `secondkey pause` need not load it.

        versions.publish(files("approvals").joinpath("starter_matrix.yaml").read_text("utf-8"), None, "Starter matrix")
    with suppress(secret_key.WrongSecretKey):
        hash_key_setup.create_missing()
        token_hashes.note_earlier_tokens()


def check_key() -> None:
    """Refuses a secret key other than the database's own, which is the first it sees. `key_rotation` changes it."""
    if stored := secret_key.stored_fingerprint():
        secret_key.require(stored)
        return
    with changes.changing():
        Installation.objects.update(key_fingerprint=keys.fingerprint(settings.SECRET_KEY))
