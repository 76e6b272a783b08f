"""Queries past cards for the tools and arguments that the editor offers."""

from collections import Counter

from django.db.models import Count

from admission.base import patterns
from admission.card.kinds import Kind
from admission.policy.matrix import Matrix
from approvals.cards import queries
from approvals.models import Card

_TOOLS_READ = 2000
_CARDS_READ = 30
_NAMES_OFFERED = 100


def tools() -> dict[str, int]:
    """Returns the number of cards for each tool, the most used first."""
    counted = Card.objects.filter(kind=Kind.APPROVAL).values_list("tool").annotate(cards=Count("*"))
    return dict(counted.order_by("-cards", "tool")[:_TOOLS_READ])


def uncatalogued(matrix: Matrix) -> list[tuple[str, int]]:
    return [(tool, count) for tool, count in tools().items() if not matrix.patterns_for(tool)]


def argument_paths(tool_patterns: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Returns the arguments of these tools' latest cards, and those one level inside them."""
    used = [tool for tool in tools() if patterns.matches(tool, tool_patterns or ("*",))][:_NAMES_OFFERED]
    found: Counter[tuple[str, ...]] = Counter()
    latest = Card.objects.filter(tool__in=used, is_erased=False).order_by("-changed_at")[:_CARDS_READ]
    for card_id in list(latest.values_list("id", flat=True)):
        # One at a time, since each may be a megabyte.
        for name, value in queries.with_content().get(id=card_id).body.subject.args.items():
            found.update([(name, inner) for inner in value] if isinstance(value, dict) else [(name,)])
    return [path for path, _count in found.most_common(_NAMES_OFFERED)]


def latest_cards(tool_holds: str) -> list[Card]:
    found = Card.objects.filter(tool__icontains=tool_holds, is_erased=False)
    return list(queries.for_list(found).order_by("-changed_at")[:10])
