"""Approved, admitted, executed, observed and accepted: five facts, of which none implies the next."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from admission.card.lifecycle import Verdict
from admission.state.card_state import CardState
from approvals.display.wording import labels
from approvals.display.wording.labels import Label
from approvals.models import Admission, Decision, Observation


@dataclass(frozen=True)
class Stage:
    name: str
    fact: Label
    source: str = ""
    at: datetime | None = None


def stages(
    state: CardState, admission: Admission, decisions: list[Decision], observations: list[Observation], *, covered: bool
) -> list[Stage]:
    return [
        _covered(admission) if covered else _approved(admission, decisions),
        Stage(pgettext("stage", "Admitted"), Label(_("Once"), "good"), _("by Secondkey"), admission.at),
        _executed(state),
        _observed(state, observations),
        _accepted(state, decisions),
    ]


def _covered(admission: Admission) -> Stage:
    source = _("by %s's standing approval") % ", ".join(admission.approvers)
    return Stage(pgettext("stage", "Approved"), Label(_("In advance"), "info"), source)


def _approved(admission: Admission, decisions: list[Decision]) -> Stage:
    if admission.automatic:
        return Stage(pgettext("stage", "Approved"), Label(_("Automatic"), "info"), _("by a rule, and no person"))
    last_vote = max((each.at for each in decisions if each.verdict == Verdict.APPROVE), default=None)
    return Stage(
        pgettext("stage", "Approved"), Label(_("Yes"), "good"), _("by %s") % ", ".join(admission.approvers), last_vote
    )


def _executed(state: CardState) -> Stage:
    if state.outcome is None:
        return Stage(pgettext("stage", "Executed"), Label(_("No report yet")))
    source = _("says the agent") if state.outcome.reported else _("no report in time")
    return Stage(pgettext("stage", "Executed"), labels.result(state.outcome.result), source, state.outcome.at)


def _observed(state: CardState, observations: list[Observation]) -> Stage:
    if not observations:
        return Stage(pgettext("stage", "Observed"), Label(_("Nobody looked"), "warn" if state.unsettled else "plain"))
    last = observations[-1]
    fact = (
        Label(_("Contradicted"), "danger")
        if state.unknown_effect and state.unknown_effect.contested
        else labels.finding(last.effect)
    )
    return Stage(
        pgettext("stage", "Observed"), fact, _("by %s") % last.by.username if last.by else _("says the agent"), last.at
    )


def _accepted(state: CardState, decisions: list[Decision]) -> Stage:
    verdicts = [each for each in decisions if each.verdict in (Verdict.ACCEPT, Verdict.REJECT_RESULT)]
    if verdicts and state.acceptance in ("accepted", "rejected"):
        fact = Label(_("Yes"), "good") if state.acceptance == "accepted" else Label(_("Result rejected"), "danger")
        return Stage(pgettext("stage", "Accepted"), fact, _("by %s") % verdicts[-1].by.username, verdicts[-1].at)
    if state.acceptance == "pending":
        return Stage(pgettext("stage", "Accepted"), Label(_("Awaits a person"), "warn"))
    may_fall_due = state.requirements.verify and state.requirements.writing and (state.unsettled or not state.outcome)
    return Stage(pgettext("stage", "Accepted"), Label(_("Not yet") if may_fall_due else _("Not required")))
