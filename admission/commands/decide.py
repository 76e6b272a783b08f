"""What a person may decide, and what each decision does."""

from collections.abc import Callable

from admission.accounts import sign_in
from admission.base.errors import Conflict, Forbidden, Refusal, invalid
from admission.base.reasons import Reason, clipped, phrase, reason
from admission.base.reasons import gettext_noop as _
from admission.base.schema import nearest
from admission.card import lifecycle
from admission.card.document import SUBJECTS, Kind
from admission.card.facts import HistoryKind
from admission.card.lifecycle import Act, Actor, Status
from admission.commands import edit, tick
from admission.routing import quorum, router, standing_approvals
from admission.state.card_state import (
    Acceptance,
    Answer,
    CardState,
    Edit,
    EvidenceRequest,
    Judgement,
    RunResult,
    Takeover,
    TakeoverResult,
)
from admission.state.case import Case, paused
from admission.state.decision_input import Decision, Rejects, Verdict

__all__ = [
    "Decision",
    "Rejects",
    "Verdict",
    "available",
    "decide",
    "finished_voters",
    "needs_acknowledgement",
    "stale_sign_in",
    "why_refused",
]

_VOTES = {Verdict.APPROVE: Act.APPROVE, Verdict.ACCEPT: Act.ANSWER, Verdict.CHOOSE: Act.ANSWER}
_ON_ANY_CARD = {Verdict.REJECT, Verdict.REQUEST_EVIDENCE, Verdict.FEEDBACK}
_OF_KIND = {
    Kind.APPROVAL: set(Verdict) - {Verdict.CHOOSE},
    Kind.REVIEW: _ON_ANY_CARD | {Verdict.ACCEPT},
    Kind.CHOICE: _ON_ANY_CARD | {Verdict.CHOOSE},
}


def needs_acknowledgement(case: Case) -> bool:
    return case.needs_acknowledgement


def available(case: Case, person: str) -> list[Verdict]:
    return [verdict for verdict in Verdict if why_refused(case, person, verdict) is None]


def why_refused(case: Case, person: str, verdict: Verdict, digest: str | None = None) -> Refusal | None:
    """Why this person cannot make this decision now, if they cannot."""
    state = case.state
    if not quorum.is_eligible(case, person):
        return Forbidden(quorum.not_eligible(state))
    if digest not in (None, state.digest):
        return Conflict(_changed(state))
    if verdict not in _OF_KIND[case.card.kind]:
        text = _("A card of the kind %(kind)s cannot get the decision %(decision)s.")
        return Conflict(reason("wrong_kind", text, kind=case.card.kind, decision=verdict))
    if verdict is Verdict.FEEDBACK:
        return (
            Conflict(reason("card_open", _("This card is still open. Decide on it first."))) if state.is_open else None
        )
    if verdict is Verdict.NOTE:
        return None if state.open_takeover else case.out_of_turn()
    if case.card.action and verdict in (Verdict.ACCEPT, Verdict.REJECT_RESULT):
        return _why_not_acceptable(case)
    if verdict in _VOTES and state.is_open and case.pause:
        return Conflict(paused(case.pause))
    if not lifecycle.allows(_VOTES.get(verdict) or Act(verdict), state.status):
        return case.out_of_turn()
    if verdict in _VOTES:
        return _why_no_vote(case, person)
    if verdict is Verdict.TAKE_OVER and state.status is Status.ADMITTED:
        unknown = state.unsettled or (state.outcome and state.outcome.result is RunResult.UNKNOWN and not state.known)
        return None if unknown else case.out_of_turn()
    if verdict is Verdict.FINISH_TAKEOVER:
        if not state.open_takeover:
            return case.out_of_turn()
        if state.admission and not state.open_takeover.observed:
            text = _("This action was admitted. Record an observation of what happened before finishing.")
            return Conflict(reason("observation_needed", text))
    return None


def finished_voters(case: Case) -> list[str]:
    """Who has voted on a card that still waits, and has nothing to add. A choice can be changed, but need not be."""
    voters = [vote.by for vote in case.state.votes] if case.state.status is Status.REQUIRES_APPROVAL else []
    return [person for person in voters if case.card.options or _why_no_vote(case, person)]


def stale_sign_in(case: Case, verdict: Verdict) -> Refusal | None:
    """No `obstacle`, since the person can remove it. Accepting the result of an action allows nothing."""
    is_vote = verdict in _VOTES and not (case.card.action and verdict is Verdict.ACCEPT)
    return sign_in.why_refused(case.signed_in_at, case.now, case.state.requirements) if is_vote else None


def decide(
    case: Case, person: str, decision: Decision, new_id: str = "", look_up_facts: Callable[[], None] = lambda: None
) -> None:
    """An edit or a standing approval is named by `new_id`. An edit calls `look_up_facts` once the case holds it."""
    if refusal := why_refused(case, person, decision.decision, decision.digest):
        raise refusal
    if refusal := stale_sign_in(case, decision.decision):
        raise refusal
    if decision.args is not None and edit.changed(case.card, decision.args):
        preview = edit.preview(case, person, decision.args)
        # The new arguments may reach a stricter rule.
        if refusal := sign_in.why_refused(case.signed_in_at, case.now, preview.requirements):
            raise refusal
        _check_acknowledged(preview.needs_acknowledgement, decision)
        edit.begin(case, person, decision.args, new_id)
        case.state.last_edit = Edit(by=person, digest=new_id)
        look_up_facts()
        if edit.route(case, person):
            _approve(case, person, decision)
    elif decision.standing:
        _check_acknowledged(case.needs_acknowledgement, decision)
        standing_approvals.give(case, person, decision, new_id)
        router.route(case, Act.APPROVE, quietly=True)
    else:
        _EFFECTS[decision.decision](case, person, decision)
    state = case.state
    told = {"decision": decision.decision, "revision": state.revision, "status": state.status}
    # The audit compares these with the memberships that the log has recorded.
    groups = sorted(quorum.groups_of(case, person) & quorum.eligible_groups(state))
    case.record("decided", Actor.PERSON, person, **told, groups=groups)
    if state.status is Status.REQUIRES_APPROVAL:
        # Those who are left to vote may all be away.
        tick.after_routing(case)


def _changed(state: CardState) -> Reason:
    if state.last_edit and state.last_edit.digest == state.digest:
        text = _("%(by)s has edited this card. Read it again before deciding.")
        return reason("card_changed", text, by=state.last_edit.by)
    return reason("card_changed", _("The agent has revised this card. Read it again before deciding."))


def _why_no_vote(case: Case, person: str) -> Refusal | None:
    vote = quorum.vote_of(case, person)
    reached = [each for each in quorum.progress(case.state) if vote.counts_for(each.requirement)]
    if not reached:
        text = _(
            "This needs an independent approval. The agent's owner, the person who asked and an editor cannot give it."
        )
        return Forbidden(reason("not_independent", text))
    # Someone may change their choice, or two people who differ would leave it open for good.
    voted = case.card.options is None and any(each.by == person for each in case.state.votes)
    if voted and all(each.met or person in each.voters for each in reached):
        return Conflict(reason("already_voted", _("You have already approved this. It waits for someone else.")))
    return None


def _approve(case: Case, person: str, decision: Decision) -> None:
    _check_acknowledged(case.needs_acknowledgement, decision)
    _vote(case, person, decision)
    router.route(case, Act.APPROVE, quietly=True)


def _check_acknowledged(needed: bool, decision: Decision) -> None:
    if needed and not decision.acknowledged:
        raise invalid("acknowledged", detail=phrase("Acknowledge the card's unknowns and its effect before approving."))


def _vote(case: Case, person: str, decision: Decision) -> None:
    state = case.state
    others = [vote for vote in state.votes if vote.by != person]
    if len(others) < len(state.votes):
        state.ballot += 1
    state.votes = [*others, quorum.vote_of(case, person, decision.valid_for, decision.option)]


def _answer(case: Case, person: str, decision: Decision) -> None:
    labels = {each.id: each.label for each in case.card.options or ()}
    if decision.option is not None and decision.option not in labels:
        raise invalid(
            "option", detail=phrase("The card has no such option.%(hint)s", hint=nearest(decision.option, list(labels)))
        )
    _vote(case, person, decision)
    if not quorum.is_met(case.state):
        router.route(case, Act.ANSWER, quietly=True)
        return
    said = {"by": person, "reason": _sentence(decision.reason)}
    why = reason("accepted", _("%(by)s accepted the conclusion. %(reason)s"), **said)
    if option := decision.option:
        text = _("%(by)s chose %(option)s (%(label)s). %(reason)s")
        why = reason("chosen", text, option=option, label=clipped(labels[option]), **said)
    case.close(Act.ANSWER, Status.ANSWERED, why)
    case.state.answer = Answer(decision=decision.decision.value, by=person, option=decision.option)


def _accept(case: Case, person: str, decision: Decision) -> None:
    (_judge if case.card.action else _answer)(case, person, decision)


def _judge(case: Case, person: str, decision: Decision) -> None:
    verdict = Acceptance.ACCEPTED if decision.decision is Verdict.ACCEPT else Acceptance.REJECTED
    case.state.judgement = Judgement(verdict=verdict, by=person, reason=_sentence(decision.reason))


def _only_record(case: Case, person: str, decision: Decision) -> None:
    """It changes no status and no rule."""


def _reject(case: Case, person: str, decision: Decision) -> None:
    text = _("%(by)s rejected the %(what)s: %(reason)s")
    if decision.suggestion:
        text = _("%(by)s rejected the %(what)s: %(reason)s Try instead: %(suggestion)s")
    said = {"reason": _sentence(decision.reason), "suggestion": _sentence(decision.suggestion)}
    what = SUBJECTS[case.card.kind] if decision.rejects in (None, Rejects.ACTION) else decision.rejects
    why = reason("rejected", text, by=person, what=what, **said)
    case.close(Act.REJECT, Status.REJECTED, why)
    case.mark(HistoryKind.REJECTED)


def _stop(case: Case, person: str, decision: Decision) -> None:
    why = reason("stopped", _("%(by)s stopped it: %(reason)s"), by=person, reason=_sentence(decision.reason))
    case.close(Act.STOP, Status.STOPPED, why)
    case.mark(HistoryKind.REJECTED)


def _request_evidence(case: Case, person: str, decision: Decision) -> None:
    requests = case.state.requests
    for text in decision.items:
        requests.append(EvidenceRequest(id=f"r{len(requests) + 1}", text=text.strip(), by=person))
    router.route(case, Act.REQUEST_EVIDENCE, quietly=True)
    case.mark(HistoryKind.HELD)


def _take_over(case: Case, person: str, decision: Decision) -> None:
    why = reason("taken_over", _("%(by)s took it over: %(reason)s"), by=person, reason=_sentence(decision.reason))
    case.close(Act.TAKE_OVER, Status.TAKEN_OVER, why)
    case.state.void_votes()
    case.state.takeover = Takeover(by=person, at=case.now)
    case.mark(HistoryKind.HELD)


_ENDINGS = {
    TakeoverResult.DONE: _("%(by)s did it by hand: %(reason)s"),
    TakeoverResult.ABANDONED: _("%(by)s took it over and abandoned it: %(reason)s"),
    TakeoverResult.HANDED_BACK: _("%(by)s took it over and handed it back: %(reason)s"),
}


def _finish_takeover(case: Case, person: str, decision: Decision) -> None:
    state, takeover = case.state, case.state.open_takeover
    if takeover is None:
        raise case.out_of_turn()
    if decision.result is None:
        raise invalid("result", detail=phrase("This field is required."))
    if state.erasure and decision.result is TakeoverResult.HANDED_BACK and not state.admission:
        raise invalid("result", detail=phrase("This card was erased, so it cannot go back to the agent."))
    takeover.result = decision.result
    why = reason("takeover_finished", _ENDINGS[decision.result], by=person, reason=_sentence(decision.reason))
    case.mark(HistoryKind.HELD)
    if decision.result is TakeoverResult.DONE and not state.requirements.mild:
        case.mark(HistoryKind.DONE_BY_HAND)
    if state.admission:
        case.move(Act.FINISH_TAKEOVER, Status.ADMITTED, why)
    elif decision.result is TakeoverResult.HANDED_BACK:
        # The deadline stood still while a person had the card.
        state.started_at += case.now - takeover.at
        state.gaps = (*state.gaps, why.model_copy(update={"code": "handed_back"}))
        router.route(case, Act.FINISH_TAKEOVER, quietly=True)
    else:
        case.move(Act.FINISH_TAKEOVER, Status.TAKEN_OVER, why)


def _sentence(text: str) -> str:
    text = clipped(text, 4000)
    return text + "." if text[-1:].isascii() and text[-1:].isalnum() else text


_EFFECTS: dict[Verdict, Callable[[Case, str, Decision], None]] = {
    Verdict.APPROVE: _approve,
    Verdict.REJECT: _reject,
    Verdict.REQUEST_EVIDENCE: _request_evidence,
    Verdict.TAKE_OVER: _take_over,
    Verdict.FINISH_TAKEOVER: _finish_takeover,
    Verdict.STOP: _stop,
    Verdict.ACCEPT: _accept,
    Verdict.CHOOSE: _answer,
    Verdict.REJECT_RESULT: _judge,
    Verdict.FEEDBACK: _only_record,
    Verdict.NOTE: _only_record,
}


def _why_not_acceptable(case: Case) -> Conflict | None:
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
