"""Makes a database ready to serve."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from approvals.config import keys
from approvals.models import Installation, append_only
from approvals.services import chaining, changes, locks, matrices


def needs_migration() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def is_ready() -> bool:
    """Whether `migrate` has run to its end for this version."""
    return not needs_migration() and Installation.objects.exists()


@contextmanager
def migrating() -> Iterator[None]:
    """Several processes may start at once, and only one may migrate."""
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock", mode=0o600):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s, 0)", [locks.Scope.MIGRATION.value])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s, 0)", [locks.Scope.MIGRATION.value])


def prepare() -> None:
    """What migrations leave undone. Safe to repeat."""
    append_only.enforce()
    call_command("createcachetable", verbosity=0)
    chaining.start()
    if not Installation.objects.exists():
        matrices.publish(files("approvals").joinpath("starter_matrix.yaml").read_text("utf-8"), None, "Starter matrix")


def check_key(*, accept_new: bool = False) -> None:
    """Processes with unlike keys would refuse each other's sign-ins at random."""
    ours, stored = keys.fingerprint(settings.SECRET_KEY), Installation.objects.get().key_fingerprint
    if stored == ours:
        return
    if stored and not accept_new:
        raise ImproperlyConfigured(
            "This database was set up with another secret key. Give every process the same SECONDKEY_SECRET_KEY, "
            "or the same data directory. If the key is lost or leaked, `secondkey migrate --accept-new-key` takes "
            "this one, and signs everyone out."
        )
    with changes.changing():
        Installation.objects.update(key_fingerprint=ours)
        if stored:
            chaining.take_new_key()
            changes.record("secret_key_changed", None)
