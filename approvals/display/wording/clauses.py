"""Converts between a CEL condition and the editor's rows of argument, comparison and value."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext_lazy as _

OPERATORS = {
    ">": _("is above"),
    ">=": _("is at least"),
    "<": _("is below"),
    "<=": _("is at most"),
    "==": _("is"),
    "!=": _("is not"),
    "contains": _("contains"),
    "startsWith": _("starts with"),
    "endsWith": _("ends with"),
}
_RESERVED = frozenset(
    "true false null in as break const continue else for function if import let loop package namespace return var "  # noqa: SIM905
    "void while".split()
)
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_STEP = rf"\.({_NAME})|\[({_QUOTED})\]"
_FACT = rf"facts(?:\.{_NAME}|\[{_QUOTED}\])+"
_CLAUSE = re.compile(
    rf"(?P<subject>(?:args|facts)(?:{_STEP})+)"
    rf"(?: (?P<sign>[<>]=?|[=!]=) (?P<value>{_NUMBER}|true|false|{_QUOTED}|{_FACT})"
    rf"|\.(?P<call>\w+)\((?P<text>{_QUOTED}|{_FACT})\))"
)
_FACTS = "facts."


@dataclass(frozen=True)
class Clause:
    """One row, as typed. A dot in the argument reaches inside an object, and double quotes mean "as written".

    An argument or a value that begins with `facts.` means a fact.
    """

    argument: str
    operator: str
    value: str

    @property
    def path(self) -> list[str]:
        return parse_path(self.argument)

    @property
    def reads_facts(self) -> bool:
        return self.argument.startswith(_FACTS) or self.value.startswith(_FACTS)

    @property
    def literal(self) -> Any:
        if not self.value:
            raise ValueError(_('Give a value. An empty text is written "".'))
        if self.operator.isalpha():
            return _unquoted(self.value)
        if re.fullmatch(_NUMBER, self.value) or self.operator not in ("==", "!="):
            return number(self.value)
        return {"true": True, "false": False}.get(self.value.lower(), _unquoted(self.value))

    def as_cel(self) -> str:
        """Returns the row as CEL, or raises ValueError with a message for the person."""
        subject = _reference(self.argument)
        value = _reference(self.value) if self.value.startswith(_FACTS) else _as_json(self.literal)
        is_method = self.operator.isalpha()
        return f"{subject}.{self.operator}({value})" if is_method else f"{subject} {self.operator} {value}"


def number(typed: str) -> int | Decimal:
    """Reads a number with every digit, and refuses one that people in different countries would read differently."""
    if not re.fullmatch(_NUMBER, typed):
        raise ValueError(_("Write a plain number, such as 500 or 19.99, with no unit or comma."))
    if not abs(float(typed)) < 2**63:
        raise ValueError(_("This number is too large to compare."))
    if re.fullmatch(r"-?[1-9][0-9]{0,2}\.[0-9]{2}0", typed):
        raise ValueError(_("Write thousands without a dot, as 1500, and a fraction without a last 0, as 1.5."))
    return Decimal(typed) if "." in typed else int(typed)


def parse_path(argument: str) -> list[str]:
    typed = argument.removeprefix("args.")
    steps = re.findall(rf"{_QUOTED}(?=\.|$)|[^.]+", typed)
    if not steps or ".".join(steps) != typed:
        raise ValueError(_("Name an argument. If a dot is part of its name, put the name in double quotes."))
    return [_unquoted(step) for step in steps]


def _reference(typed: str) -> str:
    path = parse_path(typed)
    return path_as_cel(path[1:], "facts") if typed.startswith(_FACTS) else path_as_cel(path)


def path_as_cel(path: Sequence[str], variable: str = "args") -> str:
    return variable + "".join(
        f".{step}" if re.fullmatch(_NAME, step) and step not in _RESERVED else f"[{_as_json(step)}]" for step in path
    )


def joined(clauses: list[Clause], typed: str = "") -> str:
    if clauses and typed:
        # A comment would swallow the closing bracket.
        typed = f"({typed}\n)" if "//" in typed else f"({typed})"
    return " && ".join([*(each.as_cel() for each in clauses), *([typed] if typed else [])])


def read(source: str) -> list[Clause]:
    """Returns the rows that give exactly this CEL, or none."""
    try:
        found = [_clause(match) for match in _CLAUSE.finditer(source)]
        return found if all(each.operator in OPERATORS for each in found) and joined(found) == source else []
    except ValueError:
        return []


def format_path(path: tuple[str, ...]) -> str:
    """Writes an argument's path as a person must type it."""
    typed = ".".join(step if re.fullmatch(r"[\w-]+", step) and step != "args" else _as_json(step) for step in path)
    return f"args.{typed}" if typed.startswith(_FACTS) else typed


def format_fact(path: Sequence[str]) -> str:
    return _FACTS + format_path(tuple(path)).removeprefix("args.")


def example(source: str) -> dict[str, dict[str, Any]]:
    """Returns sample `args` and `facts` for a simulation, each of which meets its row of the condition."""
    sample: dict[str, dict[str, Any]] = {"args": {}, "facts": {}}
    for clause in read(source):
        if clause.value.startswith(_FACTS):
            value = _put(sample, clause.value, "example" if clause.operator.isalpha() else 100)
        else:
            value = clause.literal
        if clause.operator == "!=" and isinstance(value, bool | str):
            value = not value if isinstance(value, bool) else f"{value}-other"
        elif clause.operator in (">", "<", "!=") and isinstance(value, int | Decimal):
            value = math.ceil(value) - 1 if clause.operator == "<" else math.floor(value) + 1
        _put(sample, clause.argument, value)
    return sample


def _put(sample: dict[str, Any], typed: str, value: Any) -> Any:
    """Gives an argument or a fact this value, unless it has one. Returns the one that it then has."""
    *outer, name = parse_path(typed)
    within = sample if typed.startswith(_FACTS) else sample["args"]
    for step in outer:
        within = inner if isinstance(inner := within.setdefault(step, {}), dict) else {}
    return within.setdefault(name, value)


def _clause(match: re.Match[str]) -> Clause:
    argument, value = _as_typed(match["subject"]), match["value"] or match["text"]
    if value.startswith("facts"):
        return Clause(argument, match["sign"] or match["call"], _as_typed(value))
    bare = _unquoted(value)
    needs_no_quotes = re.fullmatch(r"(?!facts\.)[^\W\d][\w@./ -]*(?<! )", bare) and bare.lower() not in (
        "true",
        "false",
    )
    return Clause(argument, match["sign"] or match["call"], bare if needs_no_quotes else value)


def _as_typed(reference: str) -> str:
    path = tuple(name or json.loads(quoted) for name, quoted in re.findall(_STEP, reference))
    return format_fact(path) if reference.startswith("facts") else format_path(path)


def _as_json(value: Any) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def _unquoted(typed: str) -> str:
    if not re.fullmatch(_QUOTED, typed):
        return typed
    try:
        text = str(json.loads(typed))
        text.encode()
    except ValueError:
        raise ValueError(_("Between double quotes, write a backslash twice.")) from None
    return text
