"""What the hours, or the end of a trial, will next do to an open card. It only predicts: routing decides."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from admission.card.lifecycle import Status
from admission.policy.assessment import Assessment, assess
from admission.state.case import Case

_MOST_CHANGES = 8


class Change(StrEnum):
    BLOCK_ENDS = "block_ends"
    BLOCK_BEGINS = "block_begins"
    AUTOMATIC_ENDS = "automatic_ends"
    TRIAL_ENDS = "trial_ends"


@dataclass(frozen=True)
class HourChange:
    at: datetime
    change: Change
    rules: tuple[str, ...] = ()
    """The rules that begin to block the card."""


def first(case: Case) -> HourChange | None:
    """Returns the first change before the card's end. Hours that begin or end without any effect are passed over."""
    state = case.state
    if not (state.is_open and state.route_again_at) or state.requirements.blocks:
        return None
    found = _end_of_trial(case) if state.on_trial else _by_the_hour(case)
    return found if found and found.at < (state.valid_until or state.expires_at) else None


def _end_of_trial(case: Case) -> HourChange | None:
    return HourChange(case.agent.trial_until, Change.TRIAL_ENDS) if case.agent.trial_until else None


def _by_the_hour(case: Case) -> HourChange | None:
    state = case.state
    if blocks := state.hour_blocks:
        return HourChange(blocks[0].until, Change.BLOCK_ENDS) if blocks[0].until else None
    later: Assessment = case.assessment
    for _ in range(_MOST_CHANGES):
        if (at := later.changes_at) is None or at >= state.expires_at:
            break
        later = assess(case.card, case.agent, case.matrix, at, state.requirements)
        if later.hour_blocks:
            return HourChange(at, Change.BLOCK_BEGINS, tuple(each.rule for each in later.hour_blocks if each.rule))
        if state.status is Status.AUTO_CANDIDATE and later.unheld.approvals:
            return HourChange(at, Change.AUTOMATIC_ENDS)
    return None
