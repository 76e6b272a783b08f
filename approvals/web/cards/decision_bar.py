"""What the bar under a card offers. `admission` says what this person may do; nothing is ruled here."""

from django.utils.translation import gettext as _

from admission.base.errors import Refusal
from admission.base.reasons import Reason
from admission.card.document import Card, Effect
from admission.card.lifecycle import Status
from admission.commands import decide, edit, report
from admission.commands.decide import Verdict
from admission.policy.requirements import Requirements
from admission.routing import quorum, standing_approvals
from admission.state.case import Case
from approvals.web.cards.decision_forms import (
    Approve,
    ApproveOrStand,
    CardForm,
    DecisionForm,
    LeadForm,
    Observe,
    forms_for,
)


class DecisionBar:
    def __init__(self, case: Case, person: str, sent: CardForm | None, refusal: Refusal | None) -> None:
        """`sent` is a form that was not recorded, and `refusal` the reason, unless that lies in its fields."""
        self._case, self._person, self.sent = case, person, sent
        if refusal is None and isinstance(sent, DecisionForm):
            # The form comes back with the present digest, so a slip in a field must not hide that the card changed.
            refusal = decide.why_refused(case, person, Verdict(sent.name), sent.data.get("digest", ""))
        self.refusal = refusal

        offered: set[str] = set(decide.available(case, person))
        if report.can_be_observed(case.state) and quorum.is_eligible(case, person):
            offered.add(Observe.name)
        self._forms = forms_for(case.card.kind)
        shown = [
            sent if sent and sent.name == name else form() for name, form in self._forms.items() if name in offered
        ]
        self.sent_is_gone = sent is not None and sent not in shown
        self.lead = next((form for form in shown if isinstance(form, LeadForm)), None)
        self.others = [form for form in shown if form is not self.lead]
        if isinstance(self.lead, Approve):
            self.lead.offer_terms(case.state.requirements.terms.valid_for)
        self.may_stand = False
        if isinstance(self.lead, ApproveOrStand) and (longest := standing_approvals.longest(case)):
            self.may_stand = standing_approvals.why_refused(case, person) is None
            self.lead.offer_standing(longest)

    @property
    def may_edit(self) -> bool:
        return isinstance(self.lead, Approve) and bool(edit.editable(self._case))

    @property
    def stale_sign_in(self) -> Refusal | None:
        is_vote = isinstance(self.lead, DecisionForm)
        return decide.stale_sign_in(self._case, Verdict(self.lead.name)) if self.lead and is_vote else None

    @property
    def hindrance(self) -> Reason | None:
        """Why the button that this person would look for is missing."""
        case, state = self._case, self._case.state
        if not quorum.is_eligible(case, self._person):
            return quorum.not_eligible(state)
        if state.open_takeover:
            expected = Verdict.FINISH_TAKEOVER
        elif state.status is Status.REQUIRES_APPROVAL:
            expected = Verdict(next(iter(self._forms)))
        elif state.acceptance == "pending":
            expected = Verdict.ACCEPT
        else:
            return None
        obstacle = decide.why_refused(case, self._person, expected)
        return obstacle.reason if obstacle else None

    @property
    def acknowledgement(self) -> str | None:
        if isinstance(self.lead, Approve) and decide.needs_acknowledgement(self._case):
            return acknowledgement(self._case.card, self._case.state.requirements)
        return None


def acknowledgement(card: Card, requirements: Requirements) -> str:
    """What the person confirms before approving."""
    risks = {
        Effect.IRREVERSIBLE_WRITE: _("I know that this cannot be undone."),
        Effect.SENSITIVE_WRITE: _("I know that this changes something sensitive."),
        Effect.EXTERNAL: _("I know that this reaches outside our systems."),
        Effect.UNKNOWN: _("I know that the matrix does not say what this tool does."),
    }
    said = [_("I have read what the agent does not know.")] if card.unknowns else []
    return " ".join(said + [words for effect, words in risks.items() if effect in requirements.effects])
