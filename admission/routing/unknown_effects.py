"""When a card is unsettled: nobody knows whether its action took effect."""

from admission.card.document import PriorEffect
from admission.card.facts import HistoryKind
from admission.state.card_state import Finding, Outcome, RunResult, UnknownEffect
from admission.state.case import Case
from admission.state.events import EventType, OutcomeRecord


def record_declared(case: Case) -> None:
    """Records a `prior_effect: unknown`. Every routing does, as a new matrix can make a card writing or add targets."""
    state = case.state
    declared = case.card.prior_effect is PriorEffect.UNKNOWN and state.requirements.writing
    if declared and case.action_hash not in state.declared_unknown:
        state.declared_unknown.append(case.action_hash)
        state.known = None
        case.remember(HistoryKind.HELD)
        begin(case)
    elif state.unknown_effect:
        begin(case)


def begin(case: Case, *, contested: bool = False) -> UnknownEffect | None:
    """Marks a writing card's effect as unknown, and adds its present conflict key to those that block others."""
    state = case.state
    # It may have happened after all, so it counts against its budgets again.
    state.given_back = False
    if state.unknown_effect is None:
        if not state.requirements.writing:
            return None
        state.unknown_effect = UnknownEffect(since=case.now)
        # Also holds the copies of this action that the unknown effect does not block, such as one in another folder.
        case.remember(HistoryKind.HELD)
    unknown_effect = state.unknown_effect
    if contested and not unknown_effect.contested:
        unknown_effect.contested = True
        case.add_event(EventType.CONTRADICTED)
    key = case.conflict_key()
    if state.requirements.in_contract and state.requirements.writing and key not in unknown_effect.conflict_keys:
        unknown_effect.conflict_keys.append(key)
    return unknown_effect


def settle(case: Case) -> None:
    if unknown_effect := case.state.unknown_effect:
        for action in sorted({case.action_hash, *(each.action for each in unknown_effect.conflict_keys)}):
            case.remember(HistoryKind.HELD, action)
        case.state.unknown_effect = None


def take_finding(case: Case, finding: Finding | None, *, settles: bool) -> None:
    """Accepts what the agent claims or a lookup shows, unless it contradicts what is known or is already contested."""
    state = case.state
    if finding and state.known and finding is not state.known:
        begin(case, contested=True)
    elif not (state.unknown_effect and state.unknown_effect.contested):
        state.known = finding or state.known
        if settles:
            settle(case)


def record_silence(case: Case) -> None:
    """Records the outcome as unknown, because the agent has not reported in time."""
    case.state.outcome = Outcome(result=RunResult.UNKNOWN, at=case.now, reported=False)
    case.add_event(EventType.OUTCOME_UNKNOWN, record=OutcomeRecord(RunResult.UNKNOWN, None))
    after_unknown_outcome(case, until_reported=True)


def after_unknown_outcome(case: Case, *, until_reported: bool) -> None:
    state = case.state
    # What was seen to happen stays so. What had not happened when someone looked may have happened since.
    if state.known is Finding.HAPPENED or not state.requirements.writing:
        return
    state.known = None
    if unknown_effect := begin(case):
        unknown_effect.until_reported = until_reported
