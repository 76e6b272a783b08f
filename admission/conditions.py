"""CEL expressions. The only module that knows the library."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, Literal, Protocol

from cel_expr_python import cel  # type: ignore[import-untyped,unused-ignore]

from admission.reasons import clipped, phrase

Use = Literal["rule_condition", "entry_condition", "entry_targets"]

_INT64_END = 2**63
_VARIABLES = {
    "args": cel.Type.Map(cel.Type.STRING, cel.Type.DYN),
    "tool": cel.Type.STRING,
    "agent": cel.Type.STRING,
    "environment": cel.Type.STRING,
}
_IN_ENTRIES = cel.NewEnv(variables=_VARIABLES)
_IN_RULES = cel.NewEnv(variables=_VARIABLES | {"targets": cel.Type.List(cel.Type.STRING)})


@dataclass(frozen=True)
class Failure:
    """An expression gave no usable value. The library's own errors are truthy, so none leaves this module."""

    cause: str

    def __bool__(self) -> bool:
        raise TypeError("A failed expression is neither true nor false.")


def check(source: str, use: Use) -> str:
    """Raises ValueError unless the expression compiles and could give what its place needs."""
    try:
        gives = _compiled(source, use).return_type().name()
    except RuntimeError as error:
        raise ValueError(phrase("The expression does not compile: %(cause)s", cause=_cause(str(error)))) from None
    if use == "entry_targets":
        if gives not in ("DYN", "STRING", "LIST<STRING>", "LIST<DYN>"):
            raise ValueError(
                phrase("The expression gives %(type)s, not a text or a list of texts.", type=gives.lower())
            )
    elif gives not in ("DYN", "BOOL"):
        raise ValueError(phrase("The expression gives %(type)s, not true or false.", type=gives.lower()))
    return source


class Answers(Protocol):
    """What expressions give: for one real call, or as the grid supposes."""

    def holds(self, source: str, targets: tuple[str, ...] | None = None) -> bool | Failure: ...

    def texts(self, source: str) -> tuple[str, ...] | Failure: ...


class Call:
    """One call of a tool, ready for any number of expressions."""

    def __init__(self, *, args: dict[str, Any], tool: str, agent: str, environment: str) -> None:
        self._args = args
        self._names = {"tool": tool, "agent": agent, "environment": environment}
        self._activations: dict[tuple[str, ...] | None, list[cel.Activation]] = {}

    @cached_property
    def _readings(self) -> list[dict[str, Any]]:
        # The library fails every expression if any integer in `args` is too wide. So such a number is replaced,
        # in two unlike ways, and only an answer that is the same both ways stands: that one did not depend on it.
        too_wide: list[int | Decimal] = []
        readings = [_for_cel(self._args, too_wide, opaque=True)]
        if too_wide:
            readings.append(_for_cel(self._args, [], opaque=False))
        return [self._names | {"args": reading} for reading in readings]

    def holds(self, source: str, targets: tuple[str, ...] | None = None) -> bool | Failure:
        """A rule's condition is given `targets`; a catalogue entry's is not."""
        value = self._value(source, "entry_condition" if targets is None else "rule_condition", targets)
        return value if isinstance(value, bool | Failure) else Failure("it did not give true or false")

    def texts(self, source: str) -> tuple[str, ...] | Failure:
        value = self._value(source, "entry_targets", None)
        if isinstance(value, Failure):
            return value
        items: list[Any] = value if isinstance(value, list) else [value]
        if all(isinstance(item, str) and item.strip() and "\x00" not in item for item in items):
            return tuple(item.strip() for item in items)
        return Failure("it did not give a text or a list of texts")

    def _value(self, source: str, use: Use, targets: tuple[str, ...] | None) -> object:
        if targets not in self._activations:
            env, more = (_IN_ENTRIES, {}) if targets is None else (_IN_RULES, {"targets": list(targets)})
            self._activations[targets] = [env.Activation(reading | more) for reading in self._readings]
        first, *others = [_evaluate(_compiled(source, use), activation) for activation in self._activations[targets]]
        if any(other != first for other in others):
            return Failure("it reads a whole number beyond 64 bits")
        return first


@lru_cache(maxsize=16384)
def settled_by(environment: str, source: str) -> bool | None:
    """What a condition gives for every call in this environment, or None if it reads more than that.

    Each other variable is an error here, and CEL drops an error only where no value in its place could matter.
    """
    if "environment" not in source:
        return None
    value = _evaluate(_compiled(source, "rule_condition"), _IN_RULES.Activation({"environment": environment}))
    return value if isinstance(value, bool) else None


@lru_cache(maxsize=16384)
def _compiled(source: str, use: Use) -> cel.Expression:
    return (_IN_RULES if use == "rule_condition" else _IN_ENTRIES).compile(source)


def _evaluate(expression: cel.Expression, activation: cel.Activation) -> object:
    try:
        result = expression.eval(activation)
        if result.type() == cel.Type.ERROR:
            return Failure(_cause(str(result.value())))
        return result.plain_value()
    except (RuntimeError, ValueError) as error:  # Such as a loop past the library's budget of 10,000 steps.
        return Failure(_cause(str(error)))


def _cause(error: str) -> str:
    first_line = error.partition("\n")[0]
    return clipped(re.sub(r"^[A-Z_]+: (ERROR: <input>:)?| \[[A-Z_]+\]$", "", first_line), 200)


def _is_whole(number: int | Decimal) -> bool:
    return isinstance(number, int) or number == number.to_integral_value()


def _is_too_wide(value: Any) -> bool:
    return isinstance(value, (int, Decimal)) and not -_INT64_END <= value < _INT64_END and _is_whole(value)


def _for_cel(value: Any, too_wide: list[int | Decimal], *, opaque: bool) -> Any:
    """Adds to `too_wide` each number that it replaces."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        kept = value.items() if opaque else [pair for pair in value.items() if not _is_too_wide(pair[1])]
        return {key: _for_cel(item, too_wide, opaque=opaque) for key, item in kept}
    if isinstance(value, list):
        return [_for_cel(item, too_wide, opaque=opaque) for item in value]
    if _is_too_wide(value):
        too_wide.append(value)
        return f"{Decimal(value).to_integral_value():f}".encode() if opaque else float(Decimal(value))
    if isinstance(value, Decimal):
        return int(value) if _is_whole(value) else float(value)
    return value
