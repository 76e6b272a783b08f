"""What a step back of the server's clock does to a card.

Invariant: every deadline is as far away after the step as it was before, so no approval lasts longer.
"""

from datetime import timedelta

from admission.state import CardState


def follow(state: CardState, back: timedelta) -> None:
    if state.is_open or state.open_takeover:
        _follow_deadlines(state, back)
    elif (admission := state.admission) and not state.outcome:
        moved = {"at": admission.at - back, "report_by": admission.report_by - back}
        state.admission = admission.model_copy(update=moved)


def _follow_deadlines(state: CardState, back: timedelta) -> None:
    state.started_at -= back
    state.expires_at -= back
    state.granted_at = state.granted_at and state.granted_at - back
    state.valid_until = state.valid_until and state.valid_until - back
    for clock in state.clocks.values():
        clock.since -= back
    if takeover := state.open_takeover:
        takeover.at -= back
