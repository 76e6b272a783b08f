"""Turns an expression into a tree, with each number exactly as it was written."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

from google.protobuf import any_pb2, empty_pb2
from google.protobuf.unknown_fields import UnknownFieldSet

from admission.base.reasons import clipped, phrase
from admission.policy.conditions import library
from admission.policy.conditions.values import LITERAL_NULL, TYPE_NAMES, TypeName

_TOKEN = re.compile(
    r"""
      //[^\n]* | `[^`]*`
    | [bB]?[rR] (?: \"\"\".*?\"\"\" | '''.*?''' | "[^"]*" | '[^']*' )
    | [bB]? (?: \"\"\"(?:\\.|[^\\])*?\"\"\" | '''(?:\\.|[^\\])*?''' | "(?:\\.|[^\\"])*" | '(?:\\.|[^\\'])*' )
    | [A-Za-z_]\w*
    | (?P<fraction> \d*\.\d+(?:[eE][+-]?\d+)? | \d+[eE][+-]?\d+ )
    | (?P<whole> 0[xX][0-9a-fA-F]+ | \d+ ) [uU]?
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_OWN_NUMBERS = (0, 1)
"""The numbers that the parser writes itself, when it expands `exists_one`."""


@dataclass(frozen=True, slots=True)
class Node:
    operator: str
    """`literal`, `variable`, `field`, `has`, `list`, `map`, `loop`, `result so far`, or a function, such as `_+_`."""
    operands: tuple["Node", ...] = ()
    detail: Any = None
    """A literal's value, a variable's or a field's name, or the names of a loop's item and of its result so far."""
    name: str = ""
    """What a message calls it, such as `order.amount`. Empty for a value that the expression computes."""
    reads_card: bool = False
    agent_sets_type: bool = False
    """Whether its type is whatever the agent sent, because no literal or conversion in the expression fixes it."""
    size: int = 1


def result_type(source: str, *, with_targets: bool) -> str:
    """Returns the name of the expression's type. Raises ValueError unless it compiles."""
    numbered, _numbers = _with_numbers_replaced(source)
    return str(library.compiled(numbered, with_targets=with_targets).return_type().name()).lower()


@lru_cache(maxsize=16384)
def parse(source: str, *, with_targets: bool) -> Node:
    numbered, numbers = _with_numbers_replaced(source)
    serialized = library.compiled(numbered, with_targets=with_targets).serialize()
    return _TreeReader(numbers).read_checked(any_pb2.Any.FromString(serialized).value)


def _with_numbers_replaced(source: str) -> tuple[str, list[int | Decimal]]:
    """Replaces each number by its index in a list. The parser would round a fraction, and refuse a long id."""
    numbers: list[int | Decimal] = [*_OWN_NUMBERS]

    def replace(token: re.Match[str]) -> str:
        if token["fraction"]:
            numbers.append(Decimal(token["fraction"]))
        elif whole := token["whole"]:
            numbers.append(int(whole, 16 if whole.startswith(("0x", "0X")) else 10))
        else:
            return token[0]
        # Padded, so that the columns in the parser's messages stay right. Spaced, so that `1.2.3` is no number.
        return (" " * token[0].startswith(".") + str(len(numbers) - 1)).ljust(len(token[0]))

    try:
        return _TOKEN.sub(replace, source), numbers
    except (InvalidOperation, ValueError):
        raise ValueError(phrase("The expression holds a number that is too large.")) from None


def _fields(message: bytes) -> defaultdict[int, list[Any]]:
    """Returns a protobuf message's values by field number. The CEL library ships no classes for its messages."""
    fields = defaultdict(list)
    for field in UnknownFieldSet(empty_pb2.Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields


class _TreeReader:
    """Reads a `CheckedExpr`. The field numbers are those of CEL's `checked.proto` and `syntax.proto`."""

    def __init__(self, numbers: list[int | Decimal]) -> None:
        self._numbers = numbers
        self._of_any_type: set[int] = set()

    def read_checked(self, message: bytes) -> Node:
        checked = _fields(message)
        types, [expression] = map(_fields, checked[3]), checked[4]
        self._of_any_type = {entry[1][0] for entry in types if _is_dynamic(entry[2][0])}
        return self._read(expression, {})

    def _read(self, message: bytes, loop_variables: dict[str, Node]) -> Node:
        expression = _fields(message)
        [node_id] = expression.pop(2)
        [(kind, [body])] = expression.items()
        node = self._read_kind(kind, _fields(body), loop_variables)
        reads_card = node.reads_card or any(operand.reads_card for operand in node.operands)
        size = 1 + sum(operand.size for operand in node.operands)
        agent_sets_type = reads_card and node_id in self._of_any_type
        return Node(node.operator, node.operands, node.detail, node.name, reads_card, agent_sets_type, size)

    def _read_kind(self, kind: int, body: defaultdict[int, list[Any]], loop_variables: dict[str, Node]) -> Node:
        def read(*messages: bytes) -> tuple[Node, ...]:
            return tuple(self._read(message, loop_variables) for message in messages)

        match kind:
            case 3:
                return Node("literal", detail=self._constant(body))
            case 4:
                return _identifier(body[1][0].decode(), loop_variables)
            case 5:
                [owner], field = read(*body[1]), body[2][0].decode()
                if body[3]:
                    return Node("has", (owner,), field)
                return Node("field", (owner,), field, _field_name(owner, field))
            case 6:
                function, operands = body[2][0].decode(), read(*body[1], *body[3])
                return Node(function, operands, name=_index_name(*operands) if function == "_[_]" else "")
            case 7:
                return Node("list", read(*body[1]))
            case 8 if not body[1]:
                entries = map(_fields, body[2])
                return Node("map", tuple(part for entry in entries for part in read(*entry[3], *entry[4])))
            case 9:
                return self._loop(body, loop_variables)
        return Node("a protobuf message")

    def _constant(self, body: defaultdict[int, list[Any]]) -> object:
        [(kind, [value])] = body.items()
        match kind:
            case 1:
                return LITERAL_NULL
            case 2:
                return bool(value)
            case 3 if value >= 2**63:  # The parser folds a minus sign into the number.
                number = self._numbers[2**64 - value]
                return number.copy_negate() if isinstance(number, Decimal) else -number
            case 3:
                return self._numbers[value]
        return value.decode() if kind == 6 else value

    def _loop(self, body: defaultdict[int, list[Any]], outer: dict[str, Node]) -> Node:
        """Reads `all`, `exists`, `exists_one`, `map` or `filter`, which the parser has expanded to one form."""
        items, start = (self._read(body[number][0], outer) for number in (2, 4))
        item, so_far = (body[number][0].decode() for number in (1, 3))
        # A loop's variables may hide those of the card or of an outer loop, so each gets a key of its own.
        item_key, so_far_key = object(), object()
        item_name = f"an item of {items.name}" if items.name else ""
        inner = outer | {
            item: Node("variable", detail=item_key, name=item_name, reads_card=items.reads_card),
            so_far: Node("result so far", detail=so_far_key),
        }
        goes_on, step, result = (self._read(body[number][0], inner) for number in (5, 6, 7))
        return Node("loop", (items, start, goes_on, step, result), (item_key, so_far_key))


def _is_dynamic(type_message: bytes) -> bool:
    """Whether a type is `dyn`, or a list or a map of it."""
    fields = _fields(type_message)
    inner = [*(_fields(each)[1][0] for each in fields[6]), *(_fields(each)[2][0] for each in fields[7])]
    return bool(fields[1]) or any(map(_is_dynamic, inner))


def _identifier(name: str, loop_variables: dict[str, Node]) -> Node:
    if name in loop_variables:
        return loop_variables[name]
    name = name.removeprefix(".")
    if name in TYPE_NAMES:
        return Node("literal", detail=TypeName(TYPE_NAMES[name]))
    return Node("variable", detail=name, name=name, reads_card=True)


def _field_name(owner: Node, field: str) -> str:
    if owner.operator == "variable" and owner.detail == "args":
        return clipped(field)
    if owner.name.startswith("an item of ") or not owner.name:
        return f"{clipped(field)} of {owner.name or 'a value'}"
    return f"{owner.name}.{clipped(field)}"


def _index_name(owner: Node, index: Node) -> str:
    if index.operator == "literal" and isinstance(index.detail, str):
        return _field_name(owner, index.detail)
    if not owner.name:
        return ""
    return f"{owner.name}[{index.detail}]" if index.operator == "literal" else f"an item of {owner.name}"
