"""Builds and writes rows with cached SQL, since `save` takes longer to build a statement than to run it."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Self, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.base import ModelState

from approvals.db.prepared import adapt, execute

M = TypeVar("M", bound=models.Model)
_Column = tuple[str, "models.Field[Any, Any]", bool]
"""A field's attribute name, the field, and whether it stores a value in the database's usual form for its type."""
_NATIVE = {str, int, float, bool, type(None)}


def new(model: type[M], /, **values: Any) -> M:
    """Does what `model(**values)` does in a fraction of the time. It sends no signal and sets no reverse relation."""
    defaults, factories, relations = _constructor(model, tuple(values))
    row, state = object.__new__(model), ModelState()
    state.fields_cache = {}
    for name, attname in relations:
        state.fields_cache[name] = related = values.pop(name)
        values[attname] = related and related.pk
    for attname, factory in factories:
        values[attname] = factory()
    row.__dict__ = {"_state": state, **defaults, **values}
    return row


def insert(records: Sequence[models.Model]) -> None:
    """Inserts rows of one model at once, and gives each its id."""
    if records:
        connection, (sql, columns) = connections[DEFAULT_DB_ALIAS], _insert(type(records[0]), len(records))
        new_ids = execute(connection, f'{sql} RETURNING "id"', _values(connection, records, columns))
        for record, (new_id,) in zip(records, new_ids, strict=True):
            record.pk = new_id
        _mark_stored(records)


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
    """A block of writes whose new ids nobody needs. PostgreSQL gets them when the block ends, in one round trip.

    None may depend on another, except by a foreign key, which is checked at the commit. SQLite gets each at once, so
    parents must come first: while any key lacks its row, it reads whole tables at every insert.
    """

    def __init__(self) -> None:
        self._connection = connections[DEFAULT_DB_ALIAS]
        self._statements: list[str] = []
        self._values: list[Any] = []

    def insert(self, records: Iterable[models.Model], on_conflict: str = "") -> None:
        if records := list(records):
            sql, columns = _insert(type(records[0]), len(records), on_conflict)
            self._add(sql, _values(self._connection, records, columns))
            _mark_stored(records)

    def update(self, row: models.Model, names: Sequence[str]) -> None:
        sql, columns = _update(type(row), tuple(names))
        self._add(sql, _values(self._connection, [row], columns))

    def delete(self, model: type[models.Model], **equal: object) -> None:
        """Deletes the rows whose columns have these values. Call it before inserting the rows that replace them."""
        where = " AND ".join(f'"{column}" = %s' for column in equal)
        values = [adapt(each, self._connection) for each in equal.values()]
        self._add(f'DELETE FROM "{model._meta.db_table}" WHERE {where}', values)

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


def _values(connection: BaseDatabaseWrapper, records: Sequence[models.Model], columns: list[_Column]) -> list[Any]:
    values = []
    for row in map(vars, records):
        for attname, field, is_usual in columns:
            kind = type(value := row[attname])
            if is_usual and kind in _NATIVE:
                values.append(value)
            elif is_usual and kind in (UUID, datetime):
                values.append(adapt(value, connection))
            else:
                values.append(field.get_db_prep_save(value, connection))
    return values


def _mark_stored(records: Sequence[models.Model]) -> None:
    for record in records:
        record._state.adding, record._state.db = False, DEFAULT_DB_ALIAS


@cache
def _constructor(model: type[models.Model], names: tuple[str, ...]) -> tuple[dict[str, Any], list[Any], list[Any]]:
    """Returns the constant and the callable defaults of the fields that are not named, and the named relations."""
    omitted = [each for each in model._meta.fields if each.name not in names and each.attname not in names]
    assert len(omitted) + len(names) == len(model._meta.fields), names
    return (
        {each.attname: each.get_default() for each in omitted},
        [(each.attname, each.default) for each in omitted if each.has_default() and callable(each.default)],
        [(each.name, each.attname) for each in model._meta.fields if each.is_relation and each.name in names],
    )


def _columns(fields: Iterable["models.Field[Any, Any]"]) -> list[_Column]:
    return [(each.attname, each, not hasattr(each, "from_db_value")) for each in fields]


@lru_cache(256)
def _insert(model: type[models.Model], count: int, ending: str = "") -> tuple[str, list[_Column]]:
    fields = [each for each in model._meta.fields if each is not model._meta.auto_field]
    names = ", ".join(f'"{each.column}"' for each in fields)
    values = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    return f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES {values} {ending}', _columns(fields)


@lru_cache(256)
def _update(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, list[_Column]]:
    meta = model._meta
    fields = [each for each in meta.fields if each.name in names or each.attname in names]
    assert len(fields) == len(names), names
    changes = ", ".join(f'"{each.column}" = %s' for each in fields)
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s', _columns([*fields, meta.pk])


@lru_cache(256)
def _as_one(statements: tuple[str, ...]) -> str:
    """Joins writes into one statement, as common table expressions."""
    *others, last = statements
    return f"WITH {', '.join(f'part{at} AS ({sql})' for at, sql in enumerate(others))} {last}" if others else last
