"""Computes the hash by which a receipt names its arguments. docs/receipts.md defines it."""

import json
from collections.abc import Mapping
from decimal import Decimal
from hashlib import sha256
from typing import Any

from secondkey_client._protocol.exact_json import snapshot


def args_hash(args: Mapping[str, Any]) -> str:
    return sha256(_text(snapshot(args, "args")).encode()).hexdigest()


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_text(key)}:{_text(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_text, value)) + "]"
    if isinstance(value, float | Decimal):
        return _number(Decimal(str(value)))
    return json.dumps(value, ensure_ascii=False)


def _number(number: Decimal) -> str:
    if number == int(number):
        return str(int(number))
    digits, mark, power = format(number, "E" if number.adjusted() < -6 else "f").partition("E")
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits) + mark + power
