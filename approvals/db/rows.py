"""Writes the rows of a transition. `save` would build each statement anew, which takes longer than running it."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, Self

from django.db import DEFAULT_DB_ALIAS, connections, models

from approvals.db.prepared import execute

_Fields = tuple["models.Field[Any, Any]", ...]
_PLAIN = {str, int, bool, type(None)}


def insert(records: Sequence[models.Model]) -> None:
    """New rows of one model, each of which gets its id."""
    if records:
        sql = _insert(type(records[0]), len(records), 'RETURNING "id"')
        new_ids = execute(connections[DEFAULT_DB_ALIAS], sql, _values(records, _given_fields(type(records[0]))))
        for record, (new_id,) in zip(records, new_ids, strict=True):
            record.pk = new_id
        _note_stored(records)


def insert_many(records: Sequence[models.Model]) -> None:
    """Inserts any number of rows whose ids nobody needs. It sends them by powers of two, which takes few statements."""
    while records:
        count = min(2 ** (len(records).bit_length() - 1), 64)
        with Batch() as batch:
            batch.insert(records[:count])
        records = records[count:]


def delete(model: type[models.Model], ids: Sequence[int]) -> int:
    """Deletes rows to which no others refer, and returns how many there were."""
    table, key, slots = model._meta.db_table, model._meta.pk.column, ", ".join(["%s"] * len(ids))
    sql = f'DELETE FROM "{table}" WHERE "{key}" IN ({slots}) RETURNING 1'
    return len(execute(connections[DEFAULT_DB_ALIAS], sql, list(ids)))


class Batch:
    """Rows whose new ids nobody needs. PostgreSQL gets them when the block ends, in one round trip.

    None may depend on another, but by a foreign key, which is checked at the commit. SQLite gets each at once: while
    any key lacks its row, it reads whole tables at every insert to see whether that has been mended.
    """

    def __init__(self) -> None:
        self._connection = connections[DEFAULT_DB_ALIAS]
        self._statements: list[str] = []
        self._values: list[Any] = []

    def insert(self, records: Iterable[models.Model], on_conflict: str = "") -> None:
        if records := list(records):
            model = type(records[0])
            self._add(_insert(model, len(records), on_conflict), _values(records, _given_fields(model)))
            _note_stored(records)

    def update(self, row: models.Model, names: Sequence[str]) -> None:
        sql, fields = _update(type(row), tuple(names))
        self._add(sql, _values([row], fields))

    def _add(self, sql: str, values: list[Any]) -> None:
        if self._connection.vendor == "postgresql":
            self._statements.append(sql)
            self._values += values
        else:
            execute(self._connection, sql, values, returns=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_details: object) -> None:
        if self._statements and not failure:
            execute(self._connection, _as_one(tuple(self._statements)), self._values, returns=False)


def _values(records: Sequence[models.Model], fields: _Fields) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [
        value
        if type(value := getattr(record, each.attname)) in _PLAIN and each.__class__ is not models.JSONField
        else each.get_db_prep_save(value, connection)
        for record in records
        for each in fields
    ]


def _note_stored(records: Sequence[models.Model]) -> None:
    for record in records:
        record._state.adding, record._state.db = False, DEFAULT_DB_ALIAS


@cache
def _given_fields(model: type[models.Model]) -> _Fields:
    return tuple(each for each in model._meta.fields if each is not model._meta.auto_field)


@lru_cache(256)
def _insert(model: type[models.Model], count: int, ending: str) -> str:
    fields = _given_fields(model)
    columns = ", ".join(f'"{each.column}"' for each in fields)
    values = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES {values} {ending}'


@lru_cache(256)
def _update(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, _Fields]:
    meta = model._meta
    fields = [each for each in meta.fields if each.name in names or each.attname in names]
    assert len(fields) == len(names), names
    changes = ", ".join(f'"{each.column}" = %s' for each in fields)
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s', (*fields, meta.pk)


@lru_cache(256)
def _as_one(statements: tuple[str, ...]) -> str:
    *others, last = statements
    return f"WITH {', '.join(f'part{at} AS ({sql})' for at, sql in enumerate(others))} {last}" if others else last
