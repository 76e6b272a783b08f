"""Reads and writes JSON without losing a digit, and refuses what two parsers could read differently."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation
from typing import Any

import simplejson

from admission.base import limits
from admission.base.errors import FieldError, Invalid, Path, invalid
from admission.base.reasons import clipped, phrase

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ALWAYS_VALID = frozenset({int, Decimal, bool, type(None)})
_CANONICAL_TYPES = frozenset({str, int, bool, type(None)})
_COMPACT = simplejson.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_SORTED = simplejson.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)
_TOO_DEEP = phrase("Nested deeper than the limit of %(most)s levels.", most=limits.NESTING)


@dataclass(frozen=True)
class _BadValue:
    """A placeholder for an invalid value, so that the check after parsing can report its path."""

    detail: str
    key: str | None = None


_OUT_OF_RANGE = _BadValue(phrase("The number is beyond the range of a 64-bit float. Send it as text."))


def loads(raw: bytes) -> Any:
    """Reads JSON from outside. Numbers become `int` or `Decimal`."""
    try:
        value = json.loads(
            raw.decode("utf-8-sig"),
            object_pairs_hook=_object,
            parse_float=_fraction,
            parse_constant=lambda name: _BadValue(phrase("%(name)s is not a JSON number.", name=name)),
        )
    except UnicodeDecodeError as error:
        raise invalid(detail=phrase("The body is not UTF-8, from byte %(byte)s.", byte=error.start)) from None
    except json.JSONDecodeError as error:
        found = {"cause": error.msg, "line": error.lineno, "column": error.colno}
        raise invalid(detail=phrase("Not JSON: %(cause)s (line %(line)s, column %(column)s).", **found)) from None
    except RecursionError:
        raise invalid(detail=_TOO_DEEP) from None
    except ValueError:
        raise invalid(detail=phrase("An integer is longer than the limit of 4,300 digits. Send it as text.")) from None
    check(value)
    return value


def loads_stored(text: str) -> Any:
    """Reads what `dumps` wrote."""
    return json.loads(text, parse_float=Decimal)


def dumps(value: Any, *, indent: int | None = None) -> str:
    return simplejson.dumps(value, ensure_ascii=False, indent=indent) if indent else _COMPACT.encode(value)


def canonical(value: Any) -> str:
    """Returns one text for all ways to write a value: key order does not matter, and 1.0 is 1."""
    return _SORTED.encode(_normalized(value))


def check(value: Any, path: Path = ()) -> None:
    """Refuses a value that is nested too deeply, or holds text that cannot be stored."""
    if isinstance(value, str):
        _check_text(value, path, "The text")
    elif isinstance(value, _BadValue):
        if value.key is not None:
            _check_text(value.key, path, "A key")
        raise Invalid([FieldError(path if value.key is None else (*path, clipped(value.key)), value.detail)])
    elif isinstance(value, (dict, list)):
        if len(path) >= limits.NESTING:
            raise Invalid([FieldError(path, _TOO_DEEP)])
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(step, str) and _UNSTORABLE.search(step):
                _check_text(step, path, "A key")
            # Most items are sound, and need no path.
            if type(item) not in _ALWAYS_VALID and (type(item) is not str or _UNSTORABLE.search(item)):
                check(item, (*path, step))


def _check_text(text: str, path: Path, subject: str) -> None:
    if found := _UNSTORABLE.search(text):
        what = "a NUL character" if found[0] == "\x00" else "a lone surrogate"
        raise Invalid([FieldError(path, f"{subject} holds {what} (U+{ord(found[0]):04X}).")])


def _object(pairs: list[tuple[str, Any]]) -> Any:
    value = dict(pairs)
    if len(value) == len(pairs):
        return value
    [(key, _count)] = Counter(key for key, _value in pairs).most_common(1)
    return _BadValue(phrase("Duplicate key."), key)


def _fraction(text: str) -> Any:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return _OUT_OF_RANGE
    nearest = float(text)
    return _OUT_OF_RANGE if math.isinf(nearest) or (number and not nearest) else number


def _normalized(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if type(item) in _CANONICAL_TYPES else _normalized(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _CANONICAL_TYPES else _normalized(item) for item in value]
    if isinstance(value, float):
        value = Decimal(repr(value))
    if isinstance(value, Decimal):
        if value == (whole := value.to_integral_value()):
            # The same digits as `int` gives, which is slow to make those of 1e308 and slow to write them.
            return simplejson.RawJSON(f"{whole:f}") if whole else 0
        # The default context would round to 28 digits.
        return value.normalize(Context(prec=len(value.as_tuple().digits)))
    return value
