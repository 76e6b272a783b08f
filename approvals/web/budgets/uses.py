"""The admissions that used a pot, as far as a person may see them."""

from dataclasses import dataclass

from admission.policy.matrix import Budget, Matrix
from admission.routing import audience
from approvals.cards import queries
from approvals.cards.spending import Uses
from approvals.models import Card, Spend, User


@dataclass(frozen=True)
class Use:
    spend: Spend
    card: Card | None
    """It is None if the viewer may see only that this amount was spent."""


@dataclass(frozen=True)
class ShownUses:
    rows: list[Use]
    more: int
    """How many are older, or hidden from the viewer."""


def shown_to(viewer: User, uses: Uses, budget: Budget, matrix: Matrix) -> ShownUses:
    if not uses.rows:
        return ShownUses([], 0)
    cards = queries.for_list(queries.visible_to(viewer)).in_bulk([each.card_id for each in uses.rows])
    rows = [Use(each, cards.get(each.card_id)) for each in uses.rows]
    if len(cards) < len(rows):
        groups = {each.name for each in viewer.deciding_groups}
        if not audience.sees_amounts_spent(budget, matrix.defaults, groups):
            rows = [each for each in rows if each.card]
    return ShownUses(rows, uses.older + len(uses.rows) - len(rows))
