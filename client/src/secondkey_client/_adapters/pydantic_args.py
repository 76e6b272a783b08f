"""Turns a reviewer's edit back into a Pydantic AI tool's validated arguments."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic_ai import ModelRetry, RunContext, ToolFailed, ToolsetTool
from pydantic_core import ValidationError

from secondkey_client._flow.arguments import to_card_args
from secondkey_client._protocol.exact_json import dumps, same_json


class UnfitEdit(Exception):
    """A reviewer's edit cannot run. The message says why."""


async def with_edit(
    args: dict[str, Any], approved: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
) -> dict[str, Any]:
    """Returns the arguments to run, which show exactly as `approved`. Unchanged ones keep their own objects."""
    before = to_card_args(args)
    if same_json(before, approved):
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
    if not same_json(after := to_card_args(edited), approved):
        raise UnfitEdit(f"Validation turns it into {dumps(after)}, which nobody approved.")
    return edited


def _is_same(name: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    return name in after and same_json(before[name], after[name])
