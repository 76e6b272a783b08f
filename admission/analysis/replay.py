"""Routes past cards again, under a draft and under the version in force, and counts the differences."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from admission.analysis import simulate
from admission.analysis.backtest import BacktestResult, Example, Outcome
from admission.card.document import Card
from admission.card.facts import Agent
from admission.card.lifecycle import Status
from admission.policy.assessment import assess
from admission.policy.matrix import Limit, Matrix
from admission.routing import standing_approvals
from admission.state.case import Case
from admission.state.events import Circumstances

_COVERED = Outcome(Status.APPROVED)


def max_standing_approval(case: Case) -> timedelta | None:
    """Returns how long a standing approval on this card could last, or None if none can be given."""
    possible = case.state.status is Status.REQUIRES_APPROVAL and not standing_approvals.why_impossible(case)
    return standing_approvals.longest(case) if possible else None


class StandingApprovalCoverage:
    """Finds the cards that would be covered if reviewers gave every possible standing approval. Feed oldest first."""

    def __init__(self) -> None:
        self._until: dict[object, datetime] = {}

    def covers(self, case: Case, *, approved: bool = True, rejected: bool = False) -> bool:
        """Whether the card is covered. If not, its approval starts a standing approval. A rejection ends one."""
        if (longest := max_standing_approval(case)) is None:
            return False
        holds = frozenset(each.code for each in case.state.requirements.remarks)
        alike = case.agent.name, standing_approvals.scope(case), hash(case.card.unknowns), holds
        covered = alike in self._until and case.now < self._until[alike]
        if rejected:
            self._until.pop(alike, None)
        elif approved and not covered:
            self._until[alike] = case.now + longest
        return covered

    def forget_before(self, moment: datetime) -> None:
        self._until = {alike: until for alike, until in self._until.items() if until > moment}


class LimitUsage:
    """Counts how much of a rule's `limit` past cards would have used. Feed it the oldest first.

    The recorded counts cannot serve, because they were taken under the limit of their time.
    """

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


@dataclass(frozen=True)
class PastCard:
    """A past card with its recorded route and decisions."""

    card: Card
    example: Example
    circumstances: Circumstances
    recorded: Outcome
    version: Callable[[], Matrix]
    """Loads the version of the matrix that routed it."""
    asked: bool
    """It was put to people."""
    covered: bool
    """A standing approval covered it."""
    approved: bool
    rejected: bool
    admitted: bool


class Replay:
    """Routes each card under both matrices and adds it to the result. Feed it the oldest first."""

    def __init__(self, in_force: Matrix, draft: Matrix, result: BacktestResult) -> None:
        self._in_force, self._draft, self._result = in_force, draft, result
        self._repeats_in_force, self._repeats_drafted = StandingApprovalCoverage(), StandingApprovalCoverage()
        self._uses_in_force, self._uses_drafted = LimitUsage(), LimitUsage()

    def add(self, past: PastCard) -> None:
        before = after = _routed(self._in_force, past, self._uses_in_force)
        if before.assessment.limits or not _treat_alike(self._in_force, self._draft, past):
            after = _routed(self._draft, past, self._uses_drafted)
        old, new = _outcome(before), _outcome(after)
        if not past.recorded.agrees_with(new) and not past.recorded.agrees_with(self._under_its_version(past, old)):
            self._result.add_drift(past.recorded, new, past.example, rejected=past.rejected)
        was_covered, is_covered = self._coverage(past, before, after)
        old, new = _COVERED if was_covered else old, _COVERED if is_covered else new
        self._result.add(old, new, past.example, asked=past.asked, rejected=past.rejected)

    def forget_before(self, past: PastCard) -> None:
        """Frees the simulated standing approvals that ended before this card."""
        self._repeats_in_force.forget_before(past.example.at)
        self._repeats_drafted.forget_before(past.example.at)

    def _under_its_version(self, past: PastCard, in_force: Outcome) -> Outcome:
        """Routes the card under its own version. A difference from the record means that the evaluator changed."""
        then = past.version()
        return in_force if _treat_alike(then, self._in_force, past) else _outcome(_routed(then, past, LimitUsage()))

    def _coverage(self, past: PastCard, before: Case, after: Case) -> tuple[bool, bool]:
        """Whether a standing approval covers the card under each matrix. Only the draft's changes are simulated."""
        old, new = max_standing_approval(before), max_standing_approval(after)
        was_covered = past.covered and old is not None
        if old == new:
            return was_covered, was_covered
        could_before = self._repeats_in_force.covers(before, approved=past.approved, rejected=past.rejected)
        could_after = self._repeats_drafted.covers(after, approved=past.approved, rejected=past.rejected)
        if (new or timedelta()) < (old or timedelta()):
            return was_covered, was_covered and could_after
        return was_covered, was_covered or (could_after and not could_before)


def _routed(matrix: Matrix, past: PastCard, uses: LimitUsage) -> Case:
    then, at = past.circumstances, past.example.at
    caller = Agent(past.example.agent, frozenset(then.environments))
    assessed, history = assess(past.card, caller, matrix, at), then.history
    if assessed.limits:
        counted = {rule.name: rule.limit for rule in past.version().rules_for(past.card.subject.tool)}
        assumed = {
            rule: uses.count(caller.name, rule, limit, at)
            for rule, limit in assessed.limits.items()
            if limit != counted.get(rule)
        }
        history = history.model_copy(update={"uses": history.uses | assumed})
    case = simulate.routed(
        past.card, caller, matrix, at, history=history, paused=then.paused, unsettled=then.unsettled, assessed=assessed
    )
    if past.admitted:
        uses.admit(case)
    return case


def _outcome(case: Case) -> Outcome:
    return Outcome.of(case.state.status, case.state.requirements.approvals)


def _treat_alike(one: Matrix, other: Matrix, past: PastCard) -> bool:
    """Whether the matrices agree in all that can affect this card, so that routing it once is enough."""
    tool, environment = past.card.subject.tool, past.card.environment or ""

    def bearing(matrix: Matrix) -> object:
        rules = matrix.rules_naming(tool, environment, past.example.agent)
        entries = [matrix.tools[pattern] for pattern in matrix.patterns_for(tool)]
        return rules, entries, matrix.defaults, matrix.environments.get(environment), matrix.environments.keys()

    return one is other or bearing(one) == bearing(other)
