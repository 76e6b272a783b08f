"""CEL expressions: the matrix's conditions, and the catalogue's targets.

The CEL library parses and type-checks them (`syntax`). Secondkey evaluates the tree itself (`evaluation`), because
plain CEL calls values of different types unequal, truncates division, rounds fractions and has no budget for a card.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Protocol

from admission.base.reasons import Reason, clipped, gettext_noop as _, phrase, reason
from admission.policy.conditions import regular_expressions, syntax
from admission.policy.conditions.evaluation import Evaluation
from admission.policy.conditions.runtime import Budget, EvaluationError, NoValue
from admission.policy.conditions.values import NULL, type_of

Use = Literal["rule_condition", "entry_condition", "entry_targets"]


@dataclass(frozen=True)
class Failure:
    """An expression gave no usable value. The cause quotes the expression, never the card, so erasure can leave it."""

    cause: str

    def __bool__(self) -> bool:
        raise TypeError("A failed expression is neither true nor false.")


def check(source: str, use: Use) -> str:
    """Raises ValueError unless the expression compiles and could give what its place needs."""
    gives = syntax.result_type(source, with_targets=use == "rule_condition")
    if use == "entry_targets":
        if gives not in ("dyn", "string", "list<string>", "list<dyn>"):
            raise ValueError(phrase("The expression gives %(type)s, not a text or a list of texts.", type=gives))
    elif gives not in ("dyn", "bool"):
        raise ValueError(phrase("The expression gives %(type)s, not true or false.", type=gives))
    return source


def mistakes(source: str) -> Iterator[Reason]:
    """Yields warnings about what compiles, but would make the expression fail for ordinary calls."""
    nodes = [syntax.parse(source, with_targets=True)]
    while nodes:
        node = nodes.pop()
        nodes += node.operands
        if node.operator == "matches" and (pattern := node.operands[1]).operator == "literal":
            if not regular_expressions.is_valid(pattern.detail):
                text = _("The regular expression %(pattern)s is invalid or too large, so every search with it fails.")
                yield reason("invalid_regular_expression", text, pattern=clipped(pattern.detail))
        elif node.operator == "@in" and node.operands[1].operator == "list":
            literals = [each.detail for each in node.operands[1].operands if each.operator == "literal"]
            if len({type_of(each) for each in literals} - {NULL}) > 1:
                text = _(
                    "The list in %(expression)s mixes types, so the expression fails for any value not in it. "
                    "List one type: a value of another type fails the expression anyway."
                )
                yield reason("list_of_mixed_types", text, expression=clipped(source))


class Answers(Protocol):
    """Gives the values of expressions: evaluated for a real call, or assumed by the grid."""

    def is_true(self, source: str, targets: tuple[str, ...] | Failure | None = None) -> bool | Failure: ...

    def texts(self, source: str) -> tuple[str, ...] | Failure: ...


class Call:
    """Evaluates expressions for one call of a tool. They all share one budget."""

    def __init__(self, *, args: dict[str, Any], tool: str, agent: str, environment: str) -> None:
        self._variables: dict[str, Any] = {"args": args, "tool": tool, "agent": agent, "environment": environment}
        self._budget = Budget()

    def is_true(self, source: str, targets: tuple[str, ...] | Failure | None = None) -> bool | Failure:
        """Evaluates a condition. A rule's gets `targets`, or why they are unknown. A catalogue entry's does not."""
        variables = self._variables
        if targets is not None:
            variables = variables | {"targets": NoValue(targets.cause) if isinstance(targets, Failure) else targets}
        value = _evaluate(source, variables, self._budget, as_condition=True)
        return value if isinstance(value, Failure) else value is True

    def texts(self, source: str) -> tuple[str, ...] | Failure:
        value = _evaluate(source, self._variables, self._budget, as_condition=False)
        if isinstance(value, Failure):
            return value
        items: list[Any] = value if isinstance(value, list) else [value]
        if all(isinstance(item, str) and item.strip() and "\x00" not in item for item in items):
            return tuple(item.strip() for item in items)
        return Failure("it did not give a text or a list of texts")


@lru_cache(maxsize=16384)
def constant_in(environment: str, source: str) -> bool | None:
    """Returns the value that a condition has for every call in this environment, or None if that varies.

    Every other variable is an error here, and CEL drops an error only where no value in its place could matter.
    """
    if "environment" not in source:
        return None
    variables = {"environment": environment}
    value = _evaluate(source, variables, Budget(), as_condition=True, with_targets=True)
    return value if isinstance(value, bool) else None


def _evaluate(
    source: str, variables: dict[str, Any], budget: Budget, *, as_condition: bool, with_targets: bool = False
) -> object:
    tree = syntax.parse(source, with_targets=with_targets or "targets" in variables)
    evaluation = Evaluation(variables, budget)
    try:
        return evaluation.truth(tree) if as_condition else evaluation.value(tree)
    except EvaluationError as error:
        return Failure(str(error))
