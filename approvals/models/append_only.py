"""Append-only tables. Triggers refuse to change or delete a record, except for an erasure."""

from typing import ClassVar

from django.apps import apps
from django.db import connection, models

_MESSAGE = "Records are only added"
_CHANGES = ("UPDATE", "DELETE")


class Record(models.Model):
    allowed_update: ClassVar[str] = ""
    """An SQL condition on OLD and NEW that is never null. Changing it needs a migration, which renews triggers."""

    class Meta:
        abstract = True


def enforce() -> None:
    """Creates the missing triggers. A migration could not, since SQLite drops them whenever a table is rebuilt."""
    wanted = {_trigger(table, change): (table, change) for table in _tables() for change in _CHANGES}
    missing = wanted.keys() - _installed()
    with connection.cursor() as cursor:
        action = f"BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"
        if missing and connection.vendor == "postgresql":
            action = "EXECUTE FUNCTION approvals_refuse_change()"
            cursor.execute(
                "CREATE OR REPLACE FUNCTION approvals_refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
                f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_MESSAGE}'; END $$"
            )
        for name in missing:
            table, change = wanted[name]
            allowed = _tables()[table].allowed_update if change == "UPDATE" else ""
            unless = f"WHEN (NOT ({allowed}))" if allowed else ""
            cursor.execute(f"CREATE TRIGGER {name} BEFORE {change} ON {table} FOR EACH ROW {unless} {action}")


def lift() -> None:
    """Drops the triggers, as a migration needs."""
    installed = _installed()
    with connection.cursor() as cursor:
        for table in _tables():
            for name in installed.intersection(_trigger(table, change) for change in _CHANGES):
                cursor.execute(f"DROP TRIGGER {name}" + (f" ON {table}" if connection.vendor == "postgresql" else ""))


def _tables() -> dict[str, type[Record]]:
    return {model._meta.db_table: model for model in apps.get_models() if issubclass(model, Record)}


def _trigger(table: str, change: str) -> str:
    return f"{table}_no_{change.lower()}"


def _installed() -> set[str]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT tgname FROM pg_trigger WHERE pg_table_is_visible(tgrelid)")
        else:
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        return {name for (name,) in cursor.fetchall()}
