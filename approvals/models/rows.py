"""Writes the rows of a transition. `save` would build each statement anew, which takes longer than running it."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

_Fields = tuple["models.Field[Any, Any]", ...]


def insert(records: Iterable[models.Model], on_conflict: str = "") -> None:
    """New rows of one model. Each gets its id, where the database hands those out."""
    records = list(records)
    if not records:
        return
    meta, connection = records[0]._meta, connections[DEFAULT_DB_ALIAS]
    fields = _given_fields(meta.model)
    values = [each.get_db_prep_save(getattr(record, each.attname), connection) for record in records for each in fields]
    with connection.cursor() as cursor:
        cursor.execute(_insert(meta.model, len(records), on_conflict), values)
        if meta.auto_field:
            for record, (new_id,) in zip(records, cursor.fetchall(), strict=True):
                record.pk = new_id
    for record in records:
        record._state.adding, record._state.db = False, DEFAULT_DB_ALIAS


def update(row: models.Model, names: Sequence[str]) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _update(row._meta.model, tuple(names))
    with connection.cursor() as cursor:
        cursor.execute(sql, [each.get_db_prep_save(getattr(row, each.attname), connection) for each in fields])
        if cursor.rowcount != 1:
            raise row.DoesNotExist


@cache
def _given_fields(model: type[models.Model]) -> _Fields:
    return tuple(each for each in model._meta.fields if each is not model._meta.auto_field)


@lru_cache(256)
def _insert(model: type[models.Model], count: int, on_conflict: str) -> str:
    meta, fields = model._meta, _given_fields(model)
    columns = ", ".join(f'"{each.column}"' for each in fields)
    values = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    returning = f'RETURNING "{meta.pk.column}"' if meta.auto_field else ""
    return f'INSERT INTO "{meta.db_table}" ({columns}) VALUES {values} {on_conflict} {returning}'


@lru_cache(256)
def _update(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, _Fields]:
    meta = model._meta
    fields = [each for each in meta.fields if each.name in names or each.attname in names]
    assert len(fields) == len(names), names
    changes = ", ".join(f'"{each.column}" = %s' for each in fields)
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s', (*fields, meta.pk)
