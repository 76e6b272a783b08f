"""Checks a call's arguments against a schema, and names the place and cause of each fault."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from admission.base import jsontext, limits
from admission.base.errors import FieldError, Path
from admission.base.reasons import Reason, clipped, gettext_noop as _, reason, with_fields
from admission.policy.arguments import schemas, work
from admission.policy.arguments.schemas import Schema

ARGS_INVALID = "args_invalid"
POINTER_PREFIX = "/action"

# The library builds all errors before it returns any, at some 20 microseconds each.
_STEPS_WITH_ALL_ERRORS = 20_000
_CAUSES = {
    "required": _("%(place)s is required."),
    "additionalProperties": _("%(place)s is not an argument that this tool takes."),
    "unevaluatedProperties": _("%(place)s is not an argument that this tool takes."),
    "falseSchema": _("%(place)s is not an argument that this tool takes."),
    "type": _("%(place)s must be of the type %(wanted)s."),
    "enum": _("%(place)s must be one of %(wanted)s."),
    "const": _("%(place)s must be %(wanted)s."),
    "minimum": _("%(place)s must be at least %(wanted)s."),
    "maximum": _("%(place)s must be at most %(wanted)s."),
    "exclusiveMinimum": _("%(place)s must be greater than %(wanted)s."),
    "exclusiveMaximum": _("%(place)s must be less than %(wanted)s."),
    "multipleOf": _("%(place)s must be a multiple of %(wanted)s."),
    "minLength": _("%(place)s must have at least %(wanted)s characters."),
    "maxLength": _("%(place)s must have at most %(wanted)s characters."),
    "pattern": _("%(place)s must match the pattern %(wanted)s."),
    "format": _("%(place)s must have the format %(wanted)s."),
    "minItems": _("%(place)s must have at least %(wanted)s items."),
    "maxItems": _("%(place)s must have at most %(wanted)s items."),
    "uniqueItems": _("%(place)s must not repeat an item."),
}
_OTHER_CAUSE = _("%(place)s does not meet this part of its schema: %(wanted)s")


def faults(args: dict[str, Any], all_schemas: tuple[Schema, ...]) -> tuple[Reason, ...]:
    """Returns a reason for each fault, up to a limit. None quotes a value, though a place may quote a key."""
    found = (fault for schema in all_schemas for fault in _faults(args, schema))
    named = list(islice(found, limits.ERRORS_SHOWN + 1))
    if len(named) > limits.ERRORS_SHOWN:
        named[-1] = _fault((), _("%(place)s has more faults than are listed here."))
    return tuple({(each.pointer, each.message): each for each in named}.values())


def _faults(args: dict[str, Any], schema: Schema) -> Iterator[Reason]:
    if (steps := work.steps_for(schema, args)) is None:
        text = _("%(place)s is too large to check against its schema within the limit of %(wanted)s steps.")
        yield _fault((), text, f"{limits.SCHEMA_STEPS:,}")
        return
    validator = schemas.validator(schema)
    if validator.is_valid(args):
        return
    if steps <= _STEPS_WITH_ALL_ERRORS:
        for error in validator.iter_errors(args):
            yield from _explained(error, schema)
        return
    # The error of an alternative carries those of all its branches.
    if not any("anyOf" in part or "oneOf" in part for _path, part in schemas.parts(schema)):
        try:
            validator.validate(args)
        except ValidationError as error:
            yield from _explained(error, schema)
    yield _fault((), _("%(place)s does not fit its schema, and is too large for every fault to be listed."))


def _explained(error: ValidationError, root: Schema) -> Iterator[Reason]:
    path, keyword, details = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
    if branch := _meant_branch(error):
        for each in branch:
            yield from _explained(each, root)
    elif keyword == "required":
        yield _fault((*path, details["property"]), _CAUSES[keyword])
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        yield from (_fault((*path, name), _CAUSES[keyword]) for name in details["unexpected"])
    else:
        # From the schema itself, since the library hands back a decimal limit as a float.
        value = _at(root, error.schema_path)
        if keyword in _CAUSES:
            yield _fault(path, _CAUSES[keyword], _written(value, bare=keyword in ("type", "format", "pattern")))
        else:
            yield _fault(path, _OTHER_CAUSE, _written({str(next(reversed(error.schema_path), keyword)): value}))


def _meant_branch(error: ValidationError) -> list[ValidationError]:
    """Of several alternatives, returns the errors of the only one that takes a value of this type."""

    def wants_another_type(branch: list[ValidationError]) -> bool:
        return any(each.kind.name == "type" and each.instance_path == error.instance_path for each in branch)

    possible = [branch for branch in getattr(error.kind, "context", ()) if not wants_another_type(branch)]
    return possible[0] if len(possible) == 1 else []


def _at(root: Schema, path: list[str | int]) -> Any:
    found: Any = root
    for step in path:
        found = found[int(step)] if isinstance(found, list) else found.get(str(step), {})
    return found


def _written(value: Any, *, bare: bool = False) -> str:
    if bare:
        return clipped(" / ".join(value) if isinstance(value, list) else str(value), 300)
    return clipped(jsontext.dumps(value), 300)


def _fault(path: Path, text: str, wanted: str | None = None) -> Reason:
    steps = tuple(clipped(step, 60) if isinstance(step, str) else step for step in path)
    place = "args" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    why = reason(ARGS_INVALID, text, place=place, **({} if wanted is None else {"wanted": wanted}))
    return with_fields(why, pointer=POINTER_PREFIX + FieldError(("args", *steps), "").pointer)
