"""The decorator: each call of a function becomes an action."""

import copy
import dataclasses
import functools
import inspect
import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from enum import Enum
from pathlib import PurePath
from typing import Any, TypeVar, cast
from uuid import UUID

from secondkey_client._action import Action
from secondkey_client._admitted import Admitted
from secondkey_client._errors import NotReported
from secondkey_client._json import reads_as, snapshot

F = TypeVar("F", bound=Callable[..., Any])
Options = Callable[[dict[str, Any]], Mapping[str, Any]]

_UNFINISHED = object()

log = logging.getLogger("secondkey_client")


@dataclasses.dataclass(frozen=True)
class Guard:
    new_action: Callable[..., Action]
    tool: str | None
    ignore: Collection[str]
    per_call: Options | None
    options: Mapping[str, Any]

    def __call__(self, function: F) -> F:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator runs after its call has ended, so it cannot be guarded. Use action() inside.")
        signature = inspect.signature(function)
        if missing := [name for name in self.ignore if name not in signature.parameters]:
            raise ValueError(f"{function.__name__} has no parameter '{missing[0]}' to ignore.")

        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            call = _Call(self, function.__name__, signature.bind(*args, **kwargs))
            with _keeping_the_result(call), call.action as admitted:
                bound = call.as_admitted(admitted)
                call.result = function(*bound.args, **bound.kwargs)
                if inspect.isawaitable(call.result) or inspect.isgenerator(call.result):
                    admitted.set_outcome("unknown", "The function returned work that had not finished.")
                    raise TypeError(f"{function.__name__} returned unfinished work. Guard an `async def` instead.")
            return call.result

        @functools.wraps(function)
        async def aguarded(*args: Any, **kwargs: Any) -> Any:
            call = _Call(self, function.__name__, signature.bind(*args, **kwargs))
            with _keeping_the_result(call):
                async with call.action as admitted:
                    bound = call.as_admitted(admitted)
                    call.result = await function(*bound.args, **bound.kwargs)
            return call.result

        return cast(F, aguarded if inspect.iscoroutinefunction(function) else guarded)


class _Call:
    def __init__(self, guard: Guard, name: str, bound: inspect.BoundArguments) -> None:
        bound.apply_defaults()
        hidden = {*guard.ignore, *{"self", "cls"}.intersection(list(bound.arguments)[:1])}
        given = {key: value for key, value in bound.arguments.items() if key not in hidden}
        described = _described(given)
        self._shown = snapshot(described, "args")
        # Copied, since the caller's own objects may change during the wait.
        bound.arguments.update(copy.deepcopy(given))
        self._bound = bound
        self.result: Any = _UNFINISHED
        # An edit comes back as JSON, which cannot be turned back into a path or a model.
        options = {"pick_up": True, "editable": _is_plain(given), **guard.options}
        options |= guard.per_call(copy.deepcopy(given)) if guard.per_call else {}
        self.action = guard.new_action(guard.tool or name, self._shown, **options)

    def as_admitted(self, admitted: Admitted) -> inspect.BoundArguments:
        if admitted.args.keys() != self._shown.keys():
            admitted.set_outcome("not_executed", "The edit added or removed an argument.")
            raise TypeError("The reviewer's edit does not fit this function's parameters, so it did not run.")
        edits = {key: value for key, value in admitted.args.items() if not reads_as(self._shown[key], value)}
        self._bound.arguments.update(edits)
        return self._bound


@contextmanager
def _keeping_the_result(call: _Call) -> Iterator[None]:
    """A caller who got an exception in place of the result would be tempted to run the function again."""
    try:
        yield
    except NotReported as error:
        if call.result is _UNFINISHED:
            raise
        log.warning("%s", error)


def _described(value: Any) -> Any:
    if isinstance(value, Enum):
        return _described(value.value)
    if isinstance(value, PurePath | UUID):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {key: _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: _described(getattr(value, each.name)) for each in dataclasses.fields(value)}
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else value


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return _described(value) is value
