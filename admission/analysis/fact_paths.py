"""Which facts an expression reads, as far as its text tells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from admission.policy.conditions import syntax
from admission.policy.conditions.syntax import Node

Steps = tuple[str, ...]


@dataclass(frozen=True)
class FactPath:
    steps: Steps
    """`facts` or `before`, the lookup's name, and its fields. A list adds no step, as in `keep`."""
    is_tested: bool = False
    """The expression only asks whether it is there."""

    def __str__(self) -> str:
        return ".".join(self.steps)

    def touches(self, lookup: str, field: str) -> bool:
        """Whether it is this kept field, a part of it, or something that holds it."""
        return all(ours == theirs for ours, theirs in zip(self.steps[1:], (lookup, *field.split(".")), strict=False))


@lru_cache(maxsize=4096)
def read_by(source: str | None) -> tuple[FactPath, ...]:
    if not source or not ("facts" in source or "before" in source):
        return ()
    variables: dict[object, Steps] = {"facts": ("facts",), "before": ("before",)}
    return tuple(dict.fromkeys(_paths(syntax.parse(source, with_targets=True), variables)))


def _paths(node: Node, variables: dict[object, Steps]) -> Iterator[FactPath]:
    if steps := _steps(node, variables):
        yield FactPath(steps, is_tested=node.operator == "has")
        return
    if node.operator == "@in" and (owner := _steps(node.operands[1], variables)) and len(owner) == 1:
        name = node.operands[0].detail if node.operands[0].operator == "literal" else None
        if isinstance(name, str):
            yield FactPath((*owner, name), is_tested=True)
            return
    # A loop over the lookups themselves gives their names.
    if node.operator == "loop" and (items := _steps(node.operands[0], variables)) and len(items) > 1:
        variables = variables | {node.detail[0]: items}
    for operand in node.operands:
        yield from _paths(operand, variables)


def _steps(node: Node, variables: dict[object, Steps]) -> Steps | None:
    if node.operator == "variable":
        return variables.get(node.detail)
    if node.operator not in ("field", "has", "_[_]") or not (owner := _steps(node.operands[0], variables)):
        return None
    if node.operator != "_[_]":
        return *owner, node.detail
    if (key := node.operands[1]).operator != "literal":
        return None
    return (*owner, key.detail) if isinstance(key.detail, str) else owner
