"""Queries that nearly every request makes. Django takes far longer to build one than the database to answer it.

A `@prepared` function builds its queryset once, with a slot for each value, and from then on only the SQL runs.
No answer is ever kept.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import query

P = ParamSpec("P")
Row = TypeVar("Row")

_SHAPES_KEPT = 64


def prepared(build: Callable[P, "models.QuerySet[Any, Row]"]) -> Callable[P, list[Row]]:
    """Positional arguments are values or tuples of them, which `build` may only hand to filters.

    Keyword arguments are there to branch or to slice by. Each new one, like each new length of a tuple, builds anew.
    """

    @lru_cache(_SHAPES_KEPT)
    def statement(_vendor: str, lengths: tuple[int | None, ...], **fixed: Any) -> _Statement | None:
        slots = [_Slot() if length is None else tuple(_Slot() for _ in range(length)) for length in lengths]
        for position, slot in enumerate(_flat(slots)):
            slot.position = position
        try:
            return _Statement(build(*slots, **fixed))  # type: ignore[arg-type]
        except EmptyResultSet:
            return None

    @wraps(build)
    def run(*values: P.args, **fixed: P.kwargs) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        lengths = tuple(len(each) if isinstance(each, tuple) else None for each in values)
        found = statement(connection.vendor, lengths, **fixed)
        return found.rows(connection, [_adapted(each, connection) for each in _flat(values)]) if found else []

    return run


class _Slot(models.Expression):
    output_field: "models.Field[Any, Any]" = models.Field()
    position = 0

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]

    @property
    def identity(self) -> tuple[object, ...]:
        """Django drops repeats from the list of an `in`."""
        return _Slot, self.position


class _Statement:
    """It reads rows as Django's own iterables do. A test compares the two for every prepared query."""

    def __init__(self, queryset: "models.QuerySet[Any, Any]") -> None:
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = compiler.as_sql()
        columns = [column for column, _sql, _alias in compiler.select]
        self._converters = [
            (at, convert, column) for at, (each, column) in compiler.get_converters(columns).items() for convert in each
        ]
        self._make: Callable[[list[Any]], Any] = {
            query.ModelIterable: lambda: _instance_maker(compiler),
            query.ValuesListIterable: lambda: tuple,
            query.FlatValuesListIterable: lambda: lambda row: row[0],
        }[queryset._iterable_class]()

    def rows(self, connection: BaseDatabaseWrapper, values: list[Any]) -> list[Any]:
        parameters = [values[each.position] if type(each) is _Slot else each for each in self._parameters]
        with connection.cursor() as cursor:
            cursor.execute(self._sql, parameters)
            rows = [list(row) for row in cursor.fetchall()]
        for at, convert, column in self._converters:
            for row in rows:
                row[at] = convert(row[at], column, connection)
        return [self._make(row) for row in rows]


def _instance_maker(compiler: Any) -> Callable[[list[Any]], models.Model]:
    model, own = compiler.klass_info["model"], compiler.klass_info["select_fields"]
    names = [compiler.select[at][0].target.attname for at in own]
    relations = query.get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[attr-defined]

    def make(row: list[Any]) -> models.Model:
        instance: models.Model = model.from_db(DEFAULT_DB_ALIAS, names, row[own[0] : own[-1] + 1])
        for relation in relations:
            relation.populate(row, instance)
        return instance

    return make


def _flat(values: Any) -> Iterator[Any]:
    for each in values:
        yield from each if isinstance(each, tuple) else (each,)


def _adapted(value: object, connection: BaseDatabaseWrapper) -> object:
    if isinstance(value, UUID):
        return value if connection.features.has_native_uuid_field else value.hex
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    if isinstance(value, str | int):
        return value
    # With None, the SQL would have to read IS NULL.
    raise TypeError(f"A prepared query takes no {type(value).__name__}.")
