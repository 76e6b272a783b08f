"""Follows an expression through what schemas list, to find the arguments that it misnames or takes for another type."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from admission.policy.arguments.listed import ANY_TYPE, Place
from admission.policy.conditions import Use, syntax
from admission.policy.conditions.syntax import Node
from admission.policy.conditions.values import BOOLEAN, LIST, MAP, NULL, NUMBER, TEXT, type_of

_AS_IN_EXPRESSIONS = {
    "string": TEXT,
    "number": NUMBER,
    "integer": NUMBER,
    "boolean": BOOLEAN,
    "array": LIST,
    "object": MAP,
    "null": NULL,
}
_RESULTS: dict[Use, tuple[str, ...]] = {
    "rule_condition": (BOOLEAN,),
    "entry_condition": (BOOLEAN,),
    "confirm": (BOOLEAN,),
    "entry_targets": (TEXT, LIST),
    "budget_sum": (NUMBER,),
    "budget_by": (TEXT, NUMBER),
}
_TAKES = {
    **dict.fromkeys(("_&&_", "_||_", "!_"), (BOOLEAN,)),
    **dict.fromkeys(("_-_", "_*_", "_/_", "_%_", "-_"), (NUMBER,)),
    **dict.fromkeys(("contains", "startsWith", "endsWith", "matches"), (TEXT,)),
    "size": (LIST, TEXT, MAP),
}
_GIVES = {**dict.fromkeys(("size", "int", "uint", "double", "_*_", "_/_", "_%_"), NUMBER), "string": TEXT}
_GIVES |= {"list": LIST, "map": MAP}
_OF_ONE_TYPE = ("_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "_+_")
_VARIABLES = {"tool": TEXT, "agent": TEXT, "environment": TEXT, "targets": LIST}


@dataclass(frozen=True)
class Unlisted:
    path: str
    """Such as `args.customer.nmae`."""
    name: str
    within: Place = field(compare=False)


@dataclass(frozen=True)
class WrongType:
    path: str
    listed: str
    wanted: str


@dataclass(frozen=True)
class _Value:
    types: frozenset[str] = frozenset()
    """Empty where it could be of any."""
    place: Place | None = None
    path: str = ""


class Reading:
    """What one expression reads of the arguments."""

    def __init__(self, source: str, use: Use, args: Place) -> None:
        self.mistakes: list[Unlisted | WrongType] = []
        self.tested_for: set[str] = set()
        """The paths whose presence it tests."""
        self.reads_tool = False
        self._variables: dict[object, _Value] = {name: _Value(frozenset({each})) for name, each in _VARIABLES.items()}
        self._variables["args"] = _Value(frozenset({MAP}), args, "args")
        self._expect(self._value(syntax.parse(source, with_targets=True)), *_RESULTS[use])

    def _value(self, node: Node) -> _Value:
        match node.operator:
            case "literal":
                return _Value(frozenset({type_of(node.detail)}) - {NULL})
            case "variable":
                self.reads_tool |= node.detail == "tool"
                return self._variables.get(node.detail, _Value())
            case "field":
                return self._property(self._value(node.operands[0]), node.detail)
            case "has":
                self._test_for(self._value(node.operands[0]), node.detail)
                return _Value(frozenset({BOOLEAN}))
            case "_[_]":
                owner, _key = map(self._value, node.operands)
                name = _text_in(node.operands[1])
                return _item(owner) if name is None else self._property(owner, name)
            case "@in":
                self._membership(*node.operands)
                return _Value(frozenset({BOOLEAN}))
            case "loop":
                self._expect(items := self._value(node.operands[0]), LIST, MAP)
                self._variables[node.detail[0]] = _item(items)
                self._value(node.operands[3])
                return _Value()
        return self._operation(node.operator, [self._value(each) for each in node.operands])

    def _operation(self, operator: str, operands: list[_Value]) -> _Value:
        if operator in _OF_ONE_TYPE:
            self._compare(*operands)
        elif operator == "_?_:_":
            self._expect(operands[0], BOOLEAN)
        for operand in operands:
            self._expect(operand, *_TAKES.get(operator, ()))
        return _Value(frozenset({_GIVES[operator]} if operator in _GIVES else ()))

    def _membership(self, item: Node, collection: Node) -> None:
        value = self._value(item)
        if collection.operator == "list":
            types = [self._value(each).types for each in collection.operands]
            self._expect(value, *(sorted(frozenset().union(*types)) if all(types) else ()))
            return
        self._expect(owner := self._value(collection), LIST, MAP)
        if owner.types == {MAP} and (name := _text_in(item)) is not None:
            self._test_for(owner, name)
        else:
            self._compare(_item(owner), value)

    def _test_for(self, owner: _Value, name: str) -> None:
        self.tested_for.add(f"{owner.path}.{name}")
        self._property(owner, name)

    def _property(self, owner: _Value, name: str) -> _Value:
        self._expect(owner, MAP)
        if owner.place is None:
            return _Value()
        if (place := owner.place.named(name)) is None:
            self.mistakes.append(Unlisted(f"{owner.path}.{name}", name, owner.place))
            return _Value()
        return _at(place, f"{owner.path}.{name}")

    def _compare(self, left: _Value, right: _Value) -> None:
        argument, other = (left, right) if left.place else (right, left)
        self._expect(argument, *sorted(other.types))

    def _expect(self, value: _Value, *wanted: str) -> None:
        if value.place and value.types and wanted and value.types.isdisjoint(wanted):
            self.mistakes.append(WrongType(value.path, min(value.types - {NULL} or value.types), wanted[0]))


def _at(place: Place, path: str) -> _Value:
    return _Value(frozenset(_types_of(place)), place, path)


def _types_of(place: Place) -> Iterator[str]:
    return (_AS_IN_EXPRESSIONS[each] for each in place.types if place.types != ANY_TYPE)


def _item(owner: _Value) -> _Value:
    # A loop over an object gives its keys.
    is_list = owner.place is not None and (not owner.types or owner.types - {NULL} == {LIST})
    return _at(owner.place.item, f"{owner.path}[]") if owner.place and is_list else _Value()


def _text_in(node: Node) -> str | None:
    return node.detail if node.operator == "literal" and isinstance(node.detail, str) else None
