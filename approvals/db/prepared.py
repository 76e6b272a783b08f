"""Queries that nearly every request makes. Django takes far longer to build one than the database to answer it.

A `@prepared` function builds its queryset once, with a slot for each value, and from then on only the SQL runs.
No answer is ever kept.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, wraps
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import query
from django.db.models.base import ModelState

P = ParamSpec("P")
Row = TypeVar("Row")

_SHAPES_KEPT = 64


def prepared(build: Callable[P, "models.QuerySet[Any, Row]"]) -> Callable[P, list[Row]]:
    """Positional arguments are values or tuples of them, which `build` may only hand to filters. Rows are
    models or come from `values_list`.

    Keyword arguments are there to branch or to slice by. Each new one, like each new length of a tuple, builds anew.
    """
    parameters = inspect.signature(build, eval_str=True).parameters.values()
    ids = {at for at, each in enumerate(parameters) if each.annotation is UUID}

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
        found = statement(connection.vendor, lengths, **fixed)  # type: ignore[arg-type]
        # Django takes an id as text too. SQLite keeps it without dashes, so the text itself would match nothing.
        typed = [UUID(each) if at in ids and isinstance(each, str) else each for at, each in enumerate(values)]
        return found.rows(connection, [_adapted(each, connection) for each in _flat(typed)]) if found else []

    return run


def padded(values: Sequence[Row]) -> tuple[Row, ...]:
    """Repeats the last value up to a power of two, since each length of a tuple needs a statement of its own."""
    return (*values, *list(values[-1:]) * (2 ** (len(values) - 1).bit_length() - len(values)))


def execute(connection: BaseDatabaseWrapper, sql: str, values: list[Any], *, returns: bool = True) -> list[Any]:
    """For a statement that comes again and again."""
    cursor = connection.cursor_for(sql) if hasattr(connection, "cursor_for") else connection.cursor()
    cursor.execute(sql, values)
    return cursor.fetchall() if returns else []


class _Slot(models.Expression):
    output_field: "models.Field[Any, Any]" = models.Field()
    position = 0

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)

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
        self._make: Callable[[list[Any]], Any]
        if queryset._iterable_class is query.ModelIterable:
            self._make = _instance_maker(compiler.klass_info, compiler.select)
        else:
            self._make = itemgetter(0) if queryset._iterable_class is query.FlatValuesListIterable else tuple

    def rows(self, connection: BaseDatabaseWrapper, values: list[Any]) -> list[Any]:
        parameters = [values[each.position] if type(each) is _Slot else each for each in self._parameters]
        rows = [list(row) for row in execute(connection, self._sql, parameters)]
        for at, convert, column in self._converters:
            for row in rows:
                row[at] = convert(row[at], column, connection)
        return [self._make(row) for row in rows]


def _instance_maker(part: dict[str, Any], select: list[Any]) -> Callable[[list[Any]], models.Model | None]:
    """For one model of a row, and those selected with it. Like unpickling, it does without `__init__`."""
    model = part["model"]
    columns = [(select[at][0].target.attname, at) for at in part["select_fields"]]
    key_at = dict(columns)[model._meta.pk.attname]
    relations = [(each, _instance_maker(each, select)) for each in part.get("related_klass_infos", ())]

    def make(row: list[Any]) -> models.Model | None:
        if row[key_at] is None:
            return None
        instance: models.Model = object.__new__(model)
        instance.__dict__ = {name: row[at] for name, at in columns}
        instance._state = state = ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        for relation, make_related in relations:
            relation["local_setter"](instance, related := make_related(row))
            if related is not None:
                relation["remote_setter"](related, instance)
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
