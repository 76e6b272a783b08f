"""Whether one filter, condition or schedule takes in no more than another. Where that is hard to tell, it does not."""

from collections.abc import Iterator
from functools import lru_cache

from admission.base import patterns
from admission.policy.conditions import syntax
from admission.policy.conditions.syntax import Node
from admission.policy.conditions.values import NUMBER, type_of
from admission.policy.schedules import DAYS, Schedule, parse_hours

NAME_FILTERS = ("tools", "environments", "agents")
_UPPER_BOUNDS, _LOWER_BOUNDS = ("_<_", "_<=_"), ("_>_", "_>=_")
_MINUTES_IN_A_DAY = 24 * 60


def names_within(narrower: tuple[str, ...] | None, wider: tuple[str, ...] | None) -> bool:
    """Compares two lists of patterns. None matches every name."""
    others = set(narrower or ("*",)).difference(wider or ())
    return all(any(patterns.covers(each, pattern) for each in wider or ("*",)) for pattern in others)


def implies(narrower: str | None, wider: str | None) -> bool:
    """Whether the second condition holds whenever the first does. It knows `&&`, and bounds on a number."""
    if wider is None or narrower is None or narrower == wider:
        return wider in (None, narrower)
    given, needed = (list(_joined_by_and(syntax.parse(each, with_targets=True))) for each in (narrower, wider))
    return all(any(_part_implies(one, other) for one in given) for other in needed)


def _joined_by_and(node: Node) -> Iterator[Node]:
    if node.operator != "_&&_":
        yield node
        return
    for operand in node.operands:
        yield from _joined_by_and(operand)


def _part_implies(one: Node, other: Node) -> bool:
    if not any({one.operator, other.operator} <= set(side) for side in (_UPPER_BOUNDS, _LOWER_BOUNDS)):
        return _are_same(one, other)
    (subject, bound), (other_subject, other_bound) = one.operands, other.operands
    are_numbers = all(each.operator == "literal" and type_of(each.detail) == NUMBER for each in (bound, other_bound))
    if not are_numbers or not _are_same(subject, other_subject):
        return _are_same(one, other)
    if bound.detail == other_bound.detail:
        return "=" in other.operator or "=" not in one.operator
    return bool(bound.detail < other_bound.detail) is (one.operator in _UPPER_BOUNDS)


def _are_same(one: Node, other: Node) -> bool:
    # To Python, `true` equals 1.
    is_alike = one == other and isinstance(one.detail, bool) is isinstance(other.detail, bool)
    return is_alike and all(map(_are_same, one.operands, other.operands))


def hours_within(narrower: Schedule, wider: Schedule) -> bool:
    """Whether the second schedule is open whenever the first is."""
    if narrower == wider or is_always_open(wider):
        return True
    is_closed_as_often = narrower.timezone == wider.timezone and set(narrower.closed_on) >= set(wider.closed_on)
    return is_closed_as_often and not _open_minutes(narrower.hours) & ~_open_minutes(wider.hours)


def is_always_open(schedule: Schedule) -> bool:
    return not schedule.closed_on and _open_minutes(schedule.hours).bit_count() == len(DAYS) * _MINUTES_IN_A_DAY


@lru_cache(maxsize=256)
def _open_minutes(ranges: tuple[str, ...]) -> int:
    """Returns a bit for each minute of the week."""
    week, bits = len(DAYS) * _MINUTES_IN_A_DAY, 0
    for hours in map(parse_hours, ranges):
        length = (hours.end - hours.start) % _MINUTES_IN_A_DAY or _MINUTES_IN_A_DAY
        for day in hours.days:
            bits |= ((1 << length) - 1) << (day * _MINUTES_IN_A_DAY + hours.start)
    # Sunday night runs into Monday.
    return (bits | bits >> week) & ((1 << week) - 1)
