"""Uses the types that a tool's schema gives its arguments, to offer them and to read a condition's row."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from django.utils.translation import gettext_lazy as _

from admission.policy.arguments.listed import ANY_TYPE
from approvals.display.wording.clauses import Clause, number
from approvals.display.wording.schemas import TYPES

Listed = Mapping[tuple[str, ...], frozenset[str]]

NUMBERS = frozenset({"number", "integer"})


def in_words(types: frozenset[str]) -> str:
    """Names the types, or gives nothing for an argument that may have any."""
    if types | NUMBERS >= ANY_TYPE:
        return ""
    named = types - {"integer"} if "number" in types else types
    return str(_(" or ")).join(str(words) for name, words in TYPES.items() if name in named)


def fitted(clause: Clause, listed: Listed) -> Clause:
    """Returns the row with its value in the type of its argument, or raises ValueError if that cannot be."""
    types = listed.get(tuple(clause.path), frozenset()) - {"null"}
    if not types or not clause.value or clause.reads_facts:
        return clause
    is_quoted = re.fullmatch(r'".*"', clause.value)
    bare, is_equality = clause.value[1:-1] if is_quoted else clause.value, clause.operator in ("==", "!=")
    if types == {"string"}:
        if not is_equality and not clause.operator.isalpha():
            raise ValueError(
                _("The tool's schema says that this argument is text, which is not above or below a number.")
            )
        return clause if is_quoted else replace(clause, value=json.dumps(bare, ensure_ascii=False))
    if types <= NUMBERS:
        if clause.operator.isalpha():
            raise ValueError(_("The tool's schema says that this argument is a number. Compare it as one."))
        number(bare)
        return replace(clause, value=bare)
    if types == {"boolean"}:
        if not is_equality or bare.lower() not in ("true", "false"):
            raise ValueError(
                _("The tool's schema says that this argument is true or false. Compare it with one of them.")
            )
        return replace(clause, value=bare)
    return clause
