"""When an open card is lost to those who must decide it. The queue puts the earliest first."""

from datetime import datetime

from admission.routing import evidence, hour_changes
from admission.state.case import Case


def lost_at(case: Case) -> datetime:
    """When nobody can approve it any more: it expires, evidence goes stale, or a rule's hours block it."""
    state = case.state
    stale = (each.stale_at for each in evidence.ages(case.card, state.requirements.terms, case.now))
    change = hour_changes.first(case)
    blocked_at = change.at if change and change.change is hour_changes.Change.BLOCK_BEGINS else None
    return min(each for each in (state.expires_at, blocked_at, *stale) if each)
