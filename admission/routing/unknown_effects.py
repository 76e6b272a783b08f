"""When a card is unsettled: nobody knows whether its action took effect."""

from admission.card.document import PriorEffect
from admission.card.facts import MarkKind
from admission.state.card_state import Doubt
from admission.state.case import Case


def take_declared(case: Case) -> None:
    """Part of every routing, since a new matrix can make a card writing, or name more of its targets."""
    state = case.state
    declared = case.card.prior_effect is PriorEffect.UNKNOWN and state.demands.writing
    if declared and case.action_hash not in state.doubted_actions:
        state.doubted_actions.append(case.action_hash)
        state.known = None
        case.mark(MarkKind.HELD)
        unsettle(case)
    elif state.doubt:
        unsettle(case)


def unsettle(case: Case, *, contested: bool = False) -> Doubt | None:
    state = case.state
    if state.doubt is None:
        if not state.demands.writing:
            return None
        state.doubt = Doubt(since=case.now)
        # Also holds the copies of this action that the doubt does not block, such as one in another folder.
        case.mark(MarkKind.HELD)
    doubt = state.doubt
    if contested and not doubt.contested:
        doubt.contested = True
        case.record("contradicted")
    if state.demands.in_contract and state.demands.writing and case.footprint() not in doubt.footprints:
        doubt.footprints.append(case.footprint())
    return doubt


def settle(case: Case) -> None:
    if doubt := case.state.doubt:
        for action in sorted({case.action_hash, *(each.action for each in doubt.footprints)}):
            case.mark(MarkKind.HELD, action)
        case.state.doubt = None
