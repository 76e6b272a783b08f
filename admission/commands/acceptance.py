"""After an action has run where the contract says `verify`, a person judges its result."""

from admission.base.errors import Conflict
from admission.base.reasons import gettext_noop as _
from admission.base.reasons import reason
from admission.state.card_state import Acceptance
from admission.state.case import Case


def obstacle(case: Case) -> Conflict | None:
    state = case.state
    if state.judgement:
        text = _("%(by)s has already judged this result: %(verdict)s.")
        return Conflict(reason("already_decided", text, by=state.judgement.by, verdict=state.judgement.verdict))
    if state.acceptance is not Acceptance.PENDING:
        return Conflict(reason("nothing_to_accept", _("This card has no result that awaits acceptance.")))
    if state.open_takeover:
        return case.out_of_turn()
    if state.unsettled or not state.looked_at:
        return Conflict(reason("observation_needed", _("Record an observation of what happened first.")))
    return None
