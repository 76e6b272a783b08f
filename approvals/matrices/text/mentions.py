"""Finds and renames the places in a matrix's file that refer to a budget or a schedule."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from approvals.matrices.text.trees import as_list

Tree = dict[str, Any]


class Owner(NamedTuple):
    """A part that refers to a budget or a schedule."""

    section: str
    name: str


def owners(tree: Tree, section: str, name: str) -> list[Owner]:
    found = (owner for owner, part, key in _places(tree, section) if name in _names(part[key]))
    return list(dict.fromkeys(found))


def rename(tree: Tree, section: str, old: str, new: str) -> None:
    def renamed(name: str) -> str:
        return new if name.strip() == old else name

    for _owner, part, key in _places(tree, section):
        if isinstance(value := part[key], dict):
            part[key] = {renamed(name): item for name, item in value.items()}
        else:
            part[key] = list(map(renamed, value)) if isinstance(value, list) else renamed(value)


def _names(value: Any) -> list[str]:
    return [name.strip() for name in (value if isinstance(value, dict) else as_list(value))]


def _places(tree: Tree, section: str) -> Iterator[tuple[Owner, Tree, str]]:
    """Yields each mapping and key that names parts of this section."""
    keys = ("within", "spent") if section == "budgets" else ("during", "outside")
    for within in ("defaults", "budgets", "rules", "tests"):
        for part in as_list(tree.get(within)):
            owner = Owner(within, part.get("name", "").strip())
            for holder in (part, *as_list(part.get("escalate"))):
                yield from ((owner, holder, key) for key in keys if holder.get(key))
