"""Which decisions may come from a chat. It only ever adds refusals to those of the card's page."""

from admission.base.errors import Forbidden
from admission.base.reasons import gettext_noop as _, reason
from admission.card.lifecycle import Verdict
from admission.state.card_state import CardState

VERDICTS = (Verdict.APPROVE, Verdict.REJECT, Verdict.REQUEST_EVIDENCE)


def why_refused(state: CardState, verdict: Verdict) -> Forbidden | None:
    if state.requirements.chat and verdict in VERDICTS:
        return None
    return Forbidden(reason("not_in_chat", _("The matrix does not let this be decided in chat. Open the card.")))
