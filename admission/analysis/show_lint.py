"""Warns of a path in a tool's `show` that its schema or its lookups do not provide."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from admission.base import patterns
from admission.base.reasons import Reason, clipped, gettext_noop as _, reason
from admission.policy.arguments.listed import Catalogue, Place
from admission.policy.matrix import Matrix
from admission.policy.show import Show

_MOST_WARNINGS = 100
_LACKS = {
    "args": _("The display of %(tool)s reads %(path)s, which its schema does not list."),
    "facts": _("The display of %(tool)s reads %(path)s, which none of its lookups keeps."),
}
_LACKS_BUT_NEAR = {
    "args": _("The display of %(tool)s reads %(path)s, which its schema does not list. Nearest: %(nearest)s."),
    "facts": _("The display of %(tool)s reads %(path)s, which none of its lookups keeps. Nearest: %(nearest)s."),
}


def warnings(matrix: Matrix) -> Iterator[Reason]:
    catalogue = Catalogue(matrix)
    shows = ((tool, each.show) for tool, entries in matrix.tools.items() for each in entries if each.show)
    found = (each for tool, show in shows for each in of_show(show, tool, matrix, catalogue))
    return islice(found, _MOST_WARNINGS)


def of_show(show: Show, tool: str, matrix: Matrix, catalogue: Catalogue) -> Iterator[Reason]:
    """`tool` may be a pattern. A path is then right if any tool that it covers has it."""
    names = catalogue.patterns_among([tool])
    args, kept = Place.of_tools(matrix, names), kept_paths(matrix, names)
    # Beside a tool with no schema, the others' schemas say nothing of which arguments there are.
    covered = (Place.of_tools(matrix, matrix.patterns_for(name)) for name in catalogue.matched_by(tool) if name != tool)
    knows_args = patterns.is_plain(tool) or all(each.lists_properties for each in covered)
    for path in dict.fromkeys(path for _keys, path in show.paths()):
        root = path.partition(".")[0]
        others = _kept_instead(path, kept) if root == "facts" else _listed_instead(path, args) if knows_args else None
        if others is not None:
            nearest = get_close_matches(path, others, n=1, cutoff=0)
            text, near = (_LACKS_BUT_NEAR, {"nearest": clipped(nearest[0])}) if nearest else (_LACKS, {})
            yield reason("unknown_shown_path", text[root], tool=tool, path=clipped(path), **near)


def kept_paths(matrix: Matrix, catalogue_patterns: list[str]) -> list[str]:
    lookups = (each.lookups or {} for pattern in catalogue_patterns for each in matrix.tools[pattern])
    return [f"facts.{name}.{field}" for each in lookups for name, lookup in each.items() for field in lookup.keep]


def _kept_instead(path: str, kept: list[str]) -> list[str] | None:
    """Returns the kept paths, or None if this one is among them, inside one or around one."""
    is_kept = any(f"{path}.".startswith(f"{each}.") or each.startswith(f"{path}.") for each in kept)
    return None if is_kept else kept


def _listed_instead(path: str, place: Place) -> list[str] | None:
    """Returns the paths that the schema lists where this one leaves it, or None if it does not."""
    steps = path.split(".")
    for depth, step in enumerate(steps[1:], 1):
        if (inner := place.named(step)) is None:
            return [".".join([*steps[:depth], name]) for name in place.properties]
        place = inner
    return None
