"""A body means what a second JSON parser says, and a card keeps all of it through storage."""

import json
import math
import re
from decimal import Decimal

import simplejson

from admission.analysis import simulate, validation
from admission.base import jsontext
from admission.base.errors import Invalid
from admission.base.schema import written_keys
from admission.card.document import Card

MATRIX = validation.read("""
environments: {live: {effects: [reversible_write, unknown], targets: "orders/*", hosts: "*.test", require: []}}
tools: {"*": {effect: reversible_write, targets: '"orders/" + string(args.order)'}}
rules: [{name: small, when: args.amount < 500, route: auto}]
""")
WHOLE = {
    "key": 7,
    "action": {"tool": "refund", "args": {"order": 9007199254740993, "amount": 12.5, "to": ["é", None, True]}},
    "effect": " Reversible_Write",
    "scope": {"targets": "orders/7", "excludes": ["x"]},
    "evidence": [{"id": "a", "summary": "s", "observed_at": "2030-01-01T00:00:00+01:00", "max_age": 90, "content": {}}],
    "access": {"hosts": ["a.test"]},
    "execution": {"mode": "argv", "cwd": "/a/../b", "timeout": "1h30m", "output_limit": 1},
    "unavailable": {"r1": "Gone"},
    "title": None,
}
SEEDS = [
    json.dumps(WHOLE).encode(),
    b'{"action":{"tool":"t","args":{"order":1,"amount":1e2,"a":[-0.0,1e308,0.10,18446744073709551616.0]}}}',
    b'\xef\xbb\xbf{"kind":"review","conclusion":"c","unknowns":"u"}',
    b'{"kind":"choice","options":[{"id":1,"label":"a"},{"id":"b","label":"\\ud83d\\ude00"}]}',
]
WORDS = [
    *(f'"{name}":' for name in written_keys(Card)),
    "null",
    "true",
    "NaN",
    "\\u0000",
    "\\ud800",
    "e-400",
    ".0",
    "[[",
]


def check(raw):
    try:
        expected = [typed(second_reading(raw))]
    except (ValueError, ArithmeticError, RecursionError):
        expected = []
    try:
        value = jsontext.loads(raw)
    except Invalid:
        assert not expected, "Sound JSON was refused"
        return False
    assert [typed(value)] == expected
    assert typed(jsontext.loads_stored(jsontext.dumps(value))) == typed(value)
    assert jsontext.canonical(value) == one_spelling(value)
    try:
        card = Card.parse(value)
    except Invalid:
        return False
    check_card(card, value)
    return True


def check_card(card, sent):
    stored = Card.parse(jsontext.loads_stored(jsontext.dumps(card.plain())))
    assert stored.same_as(card)
    assert stored.fingerprint == card.fingerprint
    lost = {name for name, value in sent.items() if value is not None and str(value).strip()} - set(card.plain())
    assert not lost
    if card.action:
        assert stored.action.tool == sent["action"]["tool"]
        assert typed(stored.action.args) == typed(sent["action"].get("args") or {})
    for kept, item in zip(stored.evidence, sent.get("evidence") or (), strict=True):
        assert typed(kept.content) == typed(item.get("content"))
    if simulate.outcome(MATRIX, card).status == "auto_candidate":
        assert sent["action"]["args"]["amount"] < 500


def second_reading(raw):
    def without_doubles(pairs):
        if len(dict(pairs)) < len(pairs):
            raise ValueError
        return dict(pairs)

    text = raw.decode("utf-8-sig")
    if text.startswith(("\ufeff", "\xef\xbb\xbf")):  # simplejson would drop a second mark too.
        raise ValueError
    return sound(simplejson.loads(text, use_decimal=True, allow_nan=False, object_pairs_hook=without_doubles))


def sound(value, depth=0):
    if isinstance(value, dict | list):
        if depth == 32:
            raise ValueError
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            sound(item, depth + 1)
    elif (isinstance(value, str) and re.search("[\x00\ud800-\udfff]", value)) or (
        isinstance(value, Decimal) and value and abs(float(value)) in (0, math.inf)
    ):
        raise ValueError
    return value


def typed(value):
    """Python holds True equal to 1, and two orders of keys equal."""
    if isinstance(value, dict):
        return "object", [(key, typed(item)) for key, item in value.items()]
    return [typed(item) for item in value] if isinstance(value, list) else (isinstance(value, bool), value)


def one_spelling(value):
    """Receipts carry a hash of this text, so it must never change."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{one_spelling(key)}:{one_spelling(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(one_spelling, value)) + "]"
    if not isinstance(value, Decimal):
        return json.dumps(value, ensure_ascii=False)
    if not value or value == int(value):
        return str(int(value or 0))
    sign, digits, exponent = value.as_tuple()
    while digits[-1] == 0:
        digits, exponent = digits[:-1], exponent + 1
    return str(Decimal((sign, digits, exponent)))
