"""Prepared queries: querysets that are compiled to SQL once, with a slot for each value.

Django takes far longer to build a query than the database takes to answer it. No result is ever cached.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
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

_STATEMENTS_PER_QUERY = 64


def prepared(build: Callable[P, "models.QuerySet[Any, Row]"]) -> Callable[P, list[Row]]:
    """Turns a function that builds a queryset into one that returns its rows, as models or from `values_list`.

    Positional arguments are values or tuples of them, which `build` may only hand to filters. Keyword arguments are
    there to branch or to slice by. Each new one, like each new length of a tuple, compiles another statement.
    """
    parameters = inspect.signature(build, eval_str=True).parameters.values()
    ids = {at for at, each in enumerate(parameters) if each.annotation is UUID}

    @lru_cache(_STATEMENTS_PER_QUERY)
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
        lengths = tuple([len(each) if isinstance(each, tuple) else None for each in values])
        compiled = statement(connection.vendor, lengths, **fixed)  # type: ignore[arg-type]
        # Django takes an id as text too. SQLite stores it without dashes, so the text itself would match nothing.
        typed = [UUID(each) if at in ids and isinstance(each, str) else each for at, each in enumerate(values)]
        return compiled.rows(connection, [adapt(each, connection) for each in _flat(typed)]) if compiled else []

    return run


def padded(values: Sequence[Row]) -> tuple[Row, ...]:
    """Repeats the last value up to a power of two, since each length of a tuple needs a statement of its own."""
    return (*values, *list(values[-1:]) * (2 ** (len(values) - 1).bit_length() - len(values)))


def execute(connection: Any, sql: str, values: list[Any], *, returns: bool = True) -> list[Any]:
    """Runs a statement that comes again and again, directly on the driver's cursor where nothing needs Django's."""
    # Django's cursor connects, refuses a broken transaction, and calls the wrappers and the query log.
    is_direct = connection.connection is not None and not (
        connection.needs_rollback or connection.execute_wrappers or connection.queries_logged
    )
    with connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            cursor = connection.cursor_for(sql, is_direct=is_direct)
        elif is_direct:
            cursor, sql = connection.connection.cursor(), _with_question_marks(sql)
        else:
            cursor = connection.cursor()
        cursor.execute(sql, values)
        return cursor.fetchall() if returns else []


def adapt(value: object, connection: BaseDatabaseWrapper) -> object:
    """Converts a text, an integer, a UUID or a time as Django's fields do for this database."""
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, UUID):
        return value.hex if connection.vendor == "sqlite" else value
    if isinstance(value, datetime):
        return _sqlite_time(value) if connection.vendor == "sqlite" else value
    # With None, the SQL would have to read IS NULL.
    raise TypeError(f"A prepared query takes no {type(value).__name__}.")


@lru_cache(16)
def _sqlite_time(moment: datetime) -> str:
    """Cached, since a transition writes the same time into a dozen columns."""
    return str(moment.astimezone(UTC).replace(tzinfo=None))


@lru_cache(512)
def _with_question_marks(sql: str) -> str:
    return sql % (("?",) * sql.replace("%%", "").count("%s"))


class _Slot(models.Expression):
    """A placeholder for the value at `position`."""

    output_field: "models.Field[Any, Any]" = models.Field()
    position = 0

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)

    @property
    def identity(self) -> tuple[object, ...]:
        """Differs for each slot, since Django drops equal items from the list of an `in`."""
        return _Slot, self.position


class _Statement:
    """A compiled queryset. It reads rows as Django does, and a test compares the two for every prepared query."""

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
    """Returns a function that makes a row's model and those selected with it. Like unpickling, it skips `__init__`."""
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


def _flat(values: Iterable[Any]) -> list[Any]:
    return [value for each in values for value in (each if isinstance(each, tuple) else (each,))]
