"""Simulates a card's routing without storing anything."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from admission.base.reasons import Reason
from admission.card.document import Card
from admission.card.facts import Agent, History, Pause
from admission.card.lifecycle import Act, Status
from admission.policy import catalogue, rules
from admission.policy.assessment import Assessment, assess, call_of
from admission.policy.matrix import SIMULATED_AGENT, Matrix, Sample
from admission.policy.requirements import Requirements
from admission.routing import router
from admission.state.card_state import CardState, UnknownEffect
from admission.state.case import Case
from admission.state.lookup import Facts

FIXED_TIME = datetime(2030, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class SimulationResult:
    status: Status
    reasons: tuple[Reason, ...]
    requirements: Requirements
    """The card's effects and targets, and who must approve."""
    matches: tuple[rules.Match, ...] = ()
    """One for every rule. Those that do not apply have a `why_not`."""

    @property
    def asks(self) -> dict[str, int]:
        """Each group that must approve, and how many of it."""
        return dict(sorted((each.reviewers, each.count) for each in self.requirements.approvals))

    def passes(self, sample: Sample) -> bool:
        return self.status == sample.status.value and sample.asks in (None, self.asks)


def outcome(matrix: Matrix, card: Card, agent: str = SIMULATED_AGENT) -> SimulationResult:
    """Routes the card with no history and fresh evidence, for an agent that is granted every environment."""
    caller = Agent(agent, frozenset(matrix.environments))
    state = routed(_as_fresh(card, caller), caller, matrix, FIXED_TIME).state
    # Who is in the groups is not known here.
    reasons = tuple(each for each in state.reasons if each.code != "quorum_unreachable")
    return SimulationResult(state.status, reasons, state.requirements)


def explained(matrix: Matrix, card: Card, agent: str = SIMULATED_AGENT) -> SimulationResult:
    """Like `outcome`, and also says for each rule whether it matches, and why not."""
    card = _as_fresh(card, Agent(agent, frozenset(matrix.environments)))
    call = call_of(card, agent)
    profile = catalogue.profile(card, matrix, call)
    matches = tuple(rules.match(rule, card, agent, profile, call) for rule in matrix.rules)
    return replace(outcome(matrix, card, agent), matches=matches)


def routed(
    card: Card,
    agent: Agent,
    matrix: Matrix,
    now: datetime,
    *,
    history: History | None = None,
    paused: bool = False,
    unsettled: bool | None = None,
    assessed: Assessment | None = None,
) -> Case:
    """Routes the card as if it had just been submitted. `unsettled` overrides what the card declares."""
    assessed = assessed or assess(card, agent, matrix)
    state = CardState.unrouted("", assessed.unheld, now)
    if unsettled is not None:
        state.declared_unknown = [card.fingerprint]
        state.unknown_effect = UnknownEffect(since=now) if unsettled else None
    facts = Facts(now, (Pause(None, None, ""),) if paused else ())
    case = Case("", lambda: card, state, agent, matrix, lambda _needs: facts, facts, assessed=assessed)
    case.history = history or case.history
    router.route(case, Act.SUBMIT, quietly=True)
    return case


def _as_fresh(card: Card, agent: Agent) -> Card:
    fresh = tuple(item.model_copy(update={"observed_at": FIXED_TIME}) for item in card.evidence)
    return card.model_copy(update={"evidence": fresh}).filled_in(environment=agent.only_environment)


def requirements(card: Card, agent: str, versions: Iterable[Matrix], *, before_people: bool) -> Requirements | None:
    """Recomputes what the matrix required of a past revision, for its record.

    `versions` are those that were in force while it was open, oldest first. Without any, the result is None.
    """
    caller, result = Agent(agent, frozenset({card.environment or ""})), None
    for matrix in versions:
        assessment = assess(card, caller, matrix, result)
        result = assessment.held if before_people else assessment.unheld
    return result
