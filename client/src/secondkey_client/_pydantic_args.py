"""Turns a Pydantic AI tool's validated arguments into what a card shows, and a reviewer's edit back into arguments."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic_ai import ModelRetry, RunContext, ToolFailed, ToolsetTool
from pydantic_core import ValidationError, to_jsonable_python

from secondkey_client._json import canonical, dumps, reads_as, snapshot

_MASK = "**********"


class UnfitEdit(Exception):
    """Says why an edit cannot run."""


def shown(args: Mapping[str, Any]) -> dict[str, Any]:
    """Raises TypeError or ValueError for a value that JSON cannot hold."""
    plain: dict[str, Any] = snapshot(_described(args), "args")
    return plain


def hides_a_secret(shown_args: dict[str, Any]) -> bool:
    """An edit of such arguments could hand the tool Pydantic's mask in place of the secret."""
    return _MASK in dumps(shown_args)


async def with_edit(
    args: dict[str, Any], approved: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
) -> dict[str, Any]:
    """The arguments to run, which show exactly as `approved`. Those that were left alone keep their own objects."""
    before = shown(args)
    if reads_as(before, approved):
        return args
    try:
        validated: dict[str, Any] = tool.args_validator.validate_json(
            dumps(approved), context=ctx.validation_context, by_name=True
        )
        edited = validated | {name: args[name] for name in args if _is_same(name, before, approved)}
        if tool.args_validator_func and inspect.isawaitable(check := tool.args_validator_func(ctx, **edited)):
            await check
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        raise UnfitEdit(" ".join(faults)) from None
    except (ModelRetry, ToolFailed) as error:
        raise UnfitEdit(error.message) from None
    if not reads_as(after := shown(edited), approved):
        raise UnfitEdit(f"Validation turns it into {dumps(after)}, which nobody approved.")
    return edited


def _is_same(name: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    return name in after and reads_as(before[name], after[name])


def _described(value: Any) -> Any:
    """Reads a model's fields itself, since a serializer may leave out or reword what the tool will get."""
    if isinstance(value, Enum):
        return _described(value.value)
    if isinstance(value, Iterator):
        raise TypeError("Reading an iterator would leave it empty for the tool. Declare a list.")
    if isinstance(value, float | Decimal):
        return value
    if isinstance(value, Mapping):
        keys = to_jsonable_python(dict.fromkeys(value))
        return dict(zip(keys, map(_described, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, set | frozenset):
        # A set's order differs between processes, and a resumed call must find its card.
        return sorted(map(_described, value), key=canonical)
    if getattr(value, "__pydantic_root_model__", False):
        return _described(value.root)
    if hasattr(type(value), "model_fields"):
        return _described({name: getattr(value, name) for name in type(value).model_fields} | (value.model_extra or {}))
    if dataclasses.is_dataclass(value):
        return {each.name: _described(getattr(value, each.name)) for each in dataclasses.fields(value)}
    return to_jsonable_python(value)
