"""How much of a rule's `limit` past cards would have used. Their records count only under the limit of their time."""

from collections import deque
from datetime import datetime

from admission.case import Case
from admission.lifecycle import Status
from admission.matrix import Limit


class Uses:
    """Takes the cards oldest first."""

    def __init__(self) -> None:
        self._admitted: dict[tuple[str, str], deque[datetime]] = {}

    def count(self, agent: str, rule: str, limit: Limit, now: datetime) -> int:
        times = self._admitted.get((agent, rule), deque())
        while times and times[0] <= now - limit.per:
            times.popleft()
        return len(times)

    def admit(self, case: Case) -> None:
        if case.state.status is Status.AUTO_CANDIDATE:
            for rule, limit in case.assessment.limits.items():
                self._admitted.setdefault((case.agent.name, rule), deque(maxlen=limit.count)).append(case.now)
