"""CEL's standard functions. Each takes the step limit and its operands' values."""

import math
from collections.abc import Callable
from decimal import Context, Decimal, Inexact
from functools import partial
from typing import Any

from admission.base import limits
from admission.policy.conditions import library, values
from admission.policy.conditions.arithmetic import exact
from admission.policy.conditions.runtime import NoValue, StepLimit, WrongType
from admission.policy.conditions.values import BOOLEAN, BYTES, DURATION, LIST, MAP, NUMBER, TEXT, TIME, require, type_of

_TIME_PARTS = (
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
)
_EVERY_DIGIT = Context(prec=limits.NUMBER_DIGITS, traps=[Inexact])


def _size(_step_limit: StepLimit, value: Any) -> int:
    if (actual := type_of(value)) not in (LIST, TEXT, MAP, BYTES):
        raise WrongType(0, actual, f"{LIST} or {TEXT}")
    return len(value)


def _negative(step_limit: StepLimit, value: Any) -> values.Number:
    require(0, value, NUMBER)
    return -exact(value, step_limit)


def _search_text(test: Callable[[str, str], bool], step_limit: StepLimit, text: Any, part: Any) -> bool:
    require(0, text, TEXT)
    require(1, part, TEXT)
    step_limit.spend(len(text if test is str.__contains__ else part) // 200)
    return test(text, part)


def _type(step_limit: StepLimit, value: Any) -> values.TypeName:
    if (actual := type_of(value)) == NUMBER:
        return values.TypeName("int" if exact(value, step_limit).denominator == 1 else "double")
    return values.TypeName(values.CEL_NAMES[actual])


def _double(step_limit: StepLimit, value: Any) -> values.Number:
    number = value if require(0, value, NUMBER, TEXT) == NUMBER else values.parse_number(value, step_limit)
    if number is None:
        raise WrongType(0, TEXT, NUMBER)
    return number


def _int(step_limit: StepLimit, value: Any) -> int:
    """Truncates a number. A text must contain a whole one."""
    if (actual := type_of(value)) == TIME:
        return int(_from_library("int(a)", "a number", step_limit, value))
    number = exact(_double(step_limit, value), step_limit)
    if actual == TEXT and number.denominator != 1:
        raise WrongType(0, TEXT, "a whole number")
    return math.trunc(number)


def _uint(step_limit: StepLimit, value: Any) -> int:
    if (number := _int(step_limit, value)) < 0:
        raise WrongType(0, "negative", "zero or more")
    return number


def _string(step_limit: StepLimit, value: Any) -> Any:
    actual = type_of(value)
    if actual == NUMBER:
        number = exact(value, step_limit)
        try:
            return f"{_EVERY_DIGIT.divide(Decimal(number.numerator), Decimal(number.denominator)):f}"
        except Inexact:
            raise NoValue("it writes a fraction whose digits never end") from None
    return value if actual == TEXT else _from_library("string(a)", TEXT, step_limit, value)


def _from_library(formula: str, wanted: str, step_limit: StepLimit, *operands: Any) -> Any:
    """Lets the CEL library evaluate a formula over scalars. `wanted` names the type for the error message."""
    plain = []
    for position, value in enumerate(operands):
        actual = type_of(value)
        if actual not in (NUMBER, TEXT, BOOLEAN, BYTES, TIME, DURATION):
            raise WrongType(position, actual, wanted)
        step_limit.spend(30 + (len(value) // 20 if actual in (TEXT, BYTES) else 0))
        plain.append(_int(step_limit, value) if actual == NUMBER else value)
    if (result := library.evaluate(formula, plain)) is None:
        raise WrongType(0, "", wanted)
    return result


def _time_part(name: str, step_limit: StepLimit, time: Any, *zone: Any) -> Any:
    if zone:
        return _from_library(f"a.{name}(b)", "a time in a known zone", step_limit, time, *zone)
    return _from_library(f"a.{name}()", TIME, step_limit, time)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "-_": _negative,
    "size": _size,
    "contains": partial(_search_text, str.__contains__),
    "startsWith": partial(_search_text, str.startswith),
    "endsWith": partial(_search_text, str.endswith),
    "type": _type,
    "dyn": lambda _step_limit, value: value,
    "int": _int,
    "uint": _uint,
    "double": _double,
    "string": _string,
    "bool": partial(_from_library, "bool(a)", BOOLEAN),
    "bytes": partial(_from_library, "bytes(a)", TEXT),
    "timestamp": partial(_from_library, "timestamp(a)", TIME),
    "duration": partial(_from_library, "duration(a)", DURATION),
    **{name: partial(_time_part, name) for name in _TIME_PARTS},
}
