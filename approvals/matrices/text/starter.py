"""Loads the starter matrix, and upgrades a matrix that began as an earlier starter."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from importlib.resources import files
from typing import Any

from admission.analysis import validation
from admission.card.lifecycle import Status
from admission.policy.matrix import Matrix, Route, Rule
from approvals.matrices.text import merging, patching

EARLIER = "starter_matrix_0.1.0.yaml"


@dataclass(frozen=True)
class Upgrade:
    source: str
    joined: list[str]
    """The rules whose condition their author had changed. Both that and the starter's must be true."""


@cache
def source(name: str = "starter_matrix.yaml") -> str:
    return files("approvals").joinpath(name).read_text("utf-8")


@cache
def coding_tools() -> frozenset[str]:
    """Returns the starter's dozens of tools that apply only in its environment for coding agents."""
    return frozenset(name for name, entries in _read(source()).tools.items() if all(each.when for each in entries))


def outdated(matrix: Matrix) -> list[str]:
    """Returns the names of the automatic rules whose condition the starter matrix has since made stricter."""
    return [rule.name for rule, _stricter in _outdated(matrix)]


def upgraded(own: str, matrix: Matrix) -> Upgrade:
    """Merges in the starter's changes. Whatever the author changed stays, and nothing becomes automatic."""
    if not (rules := _outdated(matrix)):
        return Upgrade(own, [])
    text = merging.merge(source(EARLIER), own, source()).source
    tree, joined = patching.load(text), []
    for rule, stricter in rules:
        written = next(each for each in tree["rules"] if each["name"].strip() == rule.name)
        if any(rule.when == each.when for each in _read(source(EARLIER)).rules):
            written["when"] = stricter
        else:
            written["when"] = f"(\n{_indented(rule.when or '')}\n) && (\n{_indented(stricter)}\n)"
            joined.append(rule.name)
    return Upgrade(patching.patch(text, _without_unfit_tests(tree, matrix)), joined)


def _outdated(matrix: Matrix) -> list[tuple[Rule, str]]:
    """Pairs each outdated rule with its new condition. Rules are recognized by condition, as they may be renamed."""
    present = {rule.name: rule.when for rule in _read(source()).rules}
    return [
        (rule, stricter)
        for earlier in _read(source(EARLIER)).rules
        if earlier.route is Route.AUTO and earlier.when and (stricter := present.get(earlier.name))
        for rule in matrix.rules
        if stricter != earlier.when and rule.route is Route.AUTO and _derives(rule.when or "", earlier.when, stricter)
    ]


def _derives(own: str, earlier: str, present: str) -> bool:
    """Whether `own` has most of the earlier condition, and less than half of what is new in the present one."""
    own_words, old, new = (re.findall(r"\w+", each) for each in (own, earlier, present))
    added = set(new) - set(old)
    if len(added.intersection(own_words)) * 2 > len(added) or len(set(old).intersection(own_words)) * 2 < len(set(old)):
        return False
    return sum(block.size for block in SequenceMatcher(None, old, own_words).get_matching_blocks()) * 2 > len(old)


def _without_unfit_tests(tree: dict[str, Any], matrix: Matrix) -> dict[str, Any]:
    """Drops the starter's new tests that fail because the author blocks their card or renamed its environment."""
    own, tests = {each.name for each in matrix.tests}, _read(source()).tests
    results = validation.test_results(matrix.model_copy(update={"tests": tests}))
    routed = (Status.AUTO_CANDIDATE, Status.REQUIRES_APPROVAL)
    unfit = {sample.name for sample, result in results if sample.name not in own and result.status not in routed}
    if not isinstance(tree.get("tests"), list):
        return tree
    return tree | {"tests": [each for each in tree["tests"] if each["name"] not in unfit]}


def _indented(condition: str) -> str:
    """Indents a condition, unless it has a multi-line string, whose value would change."""
    return condition if '"""' in condition or "'''" in condition else "  " + condition.replace("\n", "\n  ")


@cache
def _read(text: str) -> Matrix:
    return validation.read(text, tested=False)
