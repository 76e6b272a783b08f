"""Which past cards a standing approval could have covered, had reviewers given one wherever the matrix allows it."""

from datetime import datetime, timedelta

from admission import standing
from admission.case import Case
from admission.lifecycle import Status


def longest_standing(case: Case) -> timedelta | None:
    """None unless the card goes to people, and they can give a standing approval on it."""
    may_stand = case.state.status is Status.REQUIRES_APPROVAL and not standing.obstacle_for_all(case)
    return standing.longest(case) if may_stand else None


class Repeats:
    """Takes the cards oldest first."""

    def __init__(self) -> None:
        self._until: dict[object, datetime] = {}

    def covers(self, case: Case, *, approved: bool = True, rejected: bool = False) -> bool:
        """A card that is not covered starts a standing approval if it was approved. A rejection ends one."""
        if (longest := longest_standing(case)) is None:
            return False
        holds = frozenset(each.code for each in case.state.demands.remarks)
        alike = case.agent.name, standing.scope(case), hash(case.card.unknowns), holds
        covered = alike in self._until and case.now < self._until[alike]
        if rejected:
            self._until.pop(alike, None)
        elif approved and not covered:
            self._until[alike] = case.now + longest
        return covered

    def forget_before(self, moment: datetime) -> None:
        self._until = {alike: until for alike, until in self._until.items() if until > moment}
