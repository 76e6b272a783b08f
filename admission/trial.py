"""Tries a card against a matrix, with no history and its evidence taken as fresh."""

from dataclasses import dataclass
from datetime import UTC, datetime

from admission import catalogue, routing, rules
from admission.assessment import assess, call_of
from admission.card import Card
from admission.case import Case
from admission.demands import Demands
from admission.facts import Agent, Facts
from admission.lifecycle import Act, Status
from admission.matrix import TRIAL_AGENT, Matrix
from admission.reasons import Reason
from admission.state import CardState, Doubt

_SOME_TIME = datetime(2030, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Trial:
    status: Status
    reasons: tuple[Reason, ...]
    demands: Demands
    """The card's effects and targets, and who must approve."""
    matches: tuple[rules.Match, ...] = ()
    """One for every rule. Those that do not apply have a `why_not`."""


def outcome(matrix: Matrix, card: Card, agent: str = TRIAL_AGENT) -> Trial:
    """The agent is taken to be granted every environment."""
    state = _tried(matrix, card, agent).state
    # Nobody's groups are known here.
    return Trial(
        state.status, tuple(each for each in state.reasons if each.code != "quorum_unreachable"), state.demands
    )


def explained(matrix: Matrix, card: Card, agent: str = TRIAL_AGENT) -> Trial:
    found, card = outcome(matrix, card, agent), _tried(matrix, card, agent).card
    call = call_of(card, agent)
    profile = catalogue.profile(card, matrix, call)
    matches = tuple(rules.match(rule, card, agent, profile, call) for rule in matrix.rules)
    return Trial(found.status, found.reasons, found.demands, matches)


def routed(
    card: Card, agent: Agent, matrix: Matrix, now: datetime, facts: Facts, *, unsettled: bool | None = None
) -> Case:
    """As if it had just been submitted. `unsettled` overrules what the card declares."""
    assessment = assess(card, agent, matrix)
    state = CardState.unrouted("", assessment.unheld, now)
    if unsettled is not None:
        state.doubted_actions, state.doubt = [card.fingerprint], Doubt(since=now) if unsettled else None
    case = Case(card, state, agent, matrix, now, facts, assessed=assessment)
    routing.route(case, Act.SUBMIT, quietly=True)
    return case


def _tried(matrix: Matrix, card: Card, name: str) -> Case:
    agent = Agent(name, frozenset(matrix.environments))
    fresh = tuple(item.model_copy(update={"observed_at": _SOME_TIME}) for item in card.evidence)
    card = card.model_copy(update={"evidence": fresh}).filled_in(environment=agent.only_environment)
    return routed(card, agent, matrix, _SOME_TIME, Facts())
