"""The starter matrix, and how a matrix that began as an earlier one gets what is new in it."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from admission import matrix_checks
from admission.matrix import Matrix
from admission.schema import Document
from approvals.matrix_text import merging

_WORDING = frozenset({"note", "purpose"})


@cache
def source(name: str = "starter_matrix.yaml") -> str:
    return files("approvals").joinpath(name).read_text("utf-8")


def earlier_source() -> str:
    return source("starter_matrix_0.1.0.yaml")


def tools() -> set[str]:
    return set(_read(source()).tools)


def outdated(matrix: Matrix) -> list[str]:
    """The rules, tools and environments in which it still has a value that the starter matrix has since replaced."""
    own, present = dict(_parts(matrix)), dict(_parts(_read(source())))
    found = []
    for place, earlier in _parts(_read(earlier_source())):
        if place in own and place in present:
            keys = (key for key in type(earlier).model_fields if key not in _WORDING)
            if any(getattr(own[place], key) == getattr(earlier, key) != getattr(present[place], key) for key in keys):
                found.append(place[1])
    return list(dict.fromkeys(found))


def upgraded(own: str) -> merging.Merge:
    """The text with the starter's changes. Where its author changed the same value, theirs stays, as a conflict."""
    return merging.merge(earlier_source(), own, source())


@cache
def _read(text: str) -> Matrix:
    return matrix_checks.read_untested(text)


def _parts(matrix: Matrix) -> Iterator[tuple[tuple[str, str, int], Document]]:
    yield from ((("rules", rule.name, 0), rule) for rule in matrix.rules)
    yield from ((("environments", name, 0), contract) for name, contract in matrix.environments.items())
    for name, entries in matrix.tools.items():
        yield from ((("tools", name, at), entry) for at, entry in enumerate(entries))
