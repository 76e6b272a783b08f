"""What a person may decide, and what each decision does."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, field_validator

from admission import lifecycle, limits, quorum, routing
from admission.case import Case, paused
from admission.errors import Conflict, FieldError, Forbidden, Invalid, Refusal, invalid
from admission.facts import MarkKind
from admission.lifecycle import Act, Actor, Status
from admission.reasons import clipped, reason
from admission.reasons import gettext_noop as _
from admission.schema import Choice, Document, Duration, Name, Texts
from admission.state import EvidenceRequest, Result, Takeover, TakeoverResult


class Verdict(Choice):
    APPROVE = "approve"
    REJECT = "reject"
    REQUEST_EVIDENCE = "request_evidence"
    TAKE_OVER = "take_over"
    FINISH_TAKEOVER = "finish_takeover"
    STOP = "stop"


class Rejects(Choice):
    ACTION = "action"
    SCOPE = "scope"
    EVIDENCE = "evidence"
    TIMING = "timing"


_OWN_FIELDS = {
    Verdict.APPROVE: ("acknowledged", "valid_for"),
    Verdict.REJECT: ("rejects", "suggestion"),
    Verdict.REQUEST_EVIDENCE: ("items",),
    Verdict.FINISH_TAKEOVER: ("result",),
}
_NEEDED_FIELDS = {
    Verdict.REJECT: ("reason",),
    Verdict.REQUEST_EVIDENCE: ("items",),
    Verdict.TAKE_OVER: ("reason",),
    Verdict.FINISH_TAKEOVER: ("reason", "result"),
    Verdict.STOP: ("reason",),
}


class Decision(Document):
    unsupported = frozenset({"args", "standing", "option"})

    decision: Verdict
    digest: Name
    """Of the revision that the person saw."""
    reason: str = ""
    """Only `approve` and `request_evidence` may leave it out."""
    acknowledged: StrictBool = False
    """For `approve`: needed if the card has unknowns, or an effect beyond `reversible_write`."""
    valid_for: Duration | None = None
    """For `approve`. Can only shorten the approval's life."""
    rejects: Rejects | None = None
    """For `reject`. Defaults to `action`."""
    suggestion: str = ""
    """For `reject`: what to try instead."""
    items: Annotated[Texts, Field(max_length=limits.EVIDENCE_REQUEST_ITEMS)] = ()
    """For `request_evidence`."""
    result: TakeoverResult | None = None
    """For `finish_takeover`."""

    @field_validator("decision", mode="before")
    @classmethod
    def _is_supported(cls, verdict: Any) -> Any:
        if isinstance(verdict, str) and verdict.strip().lower() in ("accept", "choose", "reject_result", "feedback"):
            raise ValueError(f"The decision '{verdict.strip()}' is not supported by this version of Secondkey.")
        return verdict

    @field_validator("reason", "suggestion")
    @classmethod
    def _tidy(cls, text: str) -> str:
        return text.replace("\r\n", "\n").strip()

    @classmethod
    def parse(cls, data: Any) -> Self:
        parsed = super().parse(data)
        verdict = parsed.decision
        needed = [name for name in _NEEDED_FIELDS.get(verdict, ()) if not getattr(parsed, name)]
        errors = [FieldError((name,), "This field is required.") for name in needed]
        for owner, names in _OWN_FIELDS.items():
            # An acknowledgement given with another decision asks for nothing, so nothing is ignored.
            stray = [
                name for name in names if owner is not verdict and name != "acknowledged" and getattr(parsed, name)
            ]
            errors += [FieldError((name,), f"This field belongs to the decision '{owner}'.") for name in stray]
        if errors:
            raise Invalid(errors)
        return parsed


def needs_acknowledgement(case: Case) -> bool:
    return bool(case.card.unknowns) or not case.state.demands.mild


def available(case: Case, person: str) -> list[Verdict]:
    return [verdict for verdict in Verdict if obstacle(case, person, verdict) is None]


def obstacle(case: Case, person: str, verdict: Verdict, digest: str | None = None) -> Refusal | None:
    """Why this person cannot make this decision now, if they cannot."""
    state = case.state
    if not quorum.is_eligible(case, person):
        return Forbidden(quorum.not_eligible(state))
    if digest not in (None, state.digest):
        return Conflict(reason("card_changed", _("The agent has revised this card. Read it again before deciding.")))
    if verdict is Verdict.APPROVE and state.is_open and case.pause:
        return Conflict(paused(case.pause))
    if not lifecycle.allows(Act(verdict), state.status):
        return case.out_of_turn()
    if verdict is Verdict.APPROVE:
        return _obstacle_to_vote(case, person)
    if verdict is Verdict.TAKE_OVER and state.status is Status.ADMITTED:
        unknown = state.unsettled or (state.outcome and state.outcome.result is Result.UNKNOWN and not state.known)
        return None if unknown else case.out_of_turn()
    if verdict is Verdict.FINISH_TAKEOVER:
        if not state.open_takeover:
            return case.out_of_turn()
        if state.admission and not state.open_takeover.observed:
            text = _("This action was admitted. Record an observation of what happened before finishing.")
            return Conflict(reason("observation_needed", text))
    return None


def decide(case: Case, person: str, decision: Decision) -> None:
    if refusal := obstacle(case, person, decision.decision, decision.digest):
        raise refusal
    _EFFECTS[decision.decision](case, person, decision)
    state = case.state
    case.record(
        "decided", Actor.PERSON, person, decision=decision.decision, revision=state.revision, status=state.status
    )


def _obstacle_to_vote(case: Case, person: str) -> Refusal | None:
    vote = quorum.vote_of(case, person)
    reached = [each for each in quorum.progress(case.state) if vote.counts_for(each.requirement)]
    if not reached:
        text = _("This needs an independent approval. The agent's owner and the person who asked cannot give it.")
        return Forbidden(reason("not_independent", text))
    voted = any(each.by == person for each in case.state.votes)
    if voted and all(each.met or person in each.voters for each in reached):
        return Conflict(reason("already_voted", _("You have already approved this. It waits for someone else.")))
    return None


def _approve(case: Case, person: str, decision: Decision) -> None:
    state = case.state
    if needs_acknowledgement(case) and not decision.acknowledged:
        raise invalid("acknowledged", detail="Acknowledge the card's unknowns and its effect before approving.")
    others = [vote for vote in state.votes if vote.by != person]
    if len(others) < len(state.votes):
        state.ballot += 1
    state.votes = [*others, quorum.vote_of(case, person, decision.valid_for)]
    routing.route(case, Act.APPROVE, quietly=True)


def _reject(case: Case, person: str, decision: Decision) -> None:
    text = _("%(by)s rejected the %(what)s: %(reason)s")
    if decision.suggestion:
        text = _("%(by)s rejected the %(what)s: %(reason)s Try instead: %(suggestion)s")
    said = {"reason": _sentence(decision.reason), "suggestion": _sentence(decision.suggestion)}
    why = reason("rejected", text, by=person, what=decision.rejects or Rejects.ACTION, **said)
    case.close(Act.REJECT, Status.REJECTED, why)
    case.mark(MarkKind.REJECTED)


def _stop(case: Case, person: str, decision: Decision) -> None:
    why = reason("stopped", _("%(by)s stopped it: %(reason)s"), by=person, reason=_sentence(decision.reason))
    case.close(Act.STOP, Status.STOPPED, why)
    case.mark(MarkKind.REJECTED)


def _request_evidence(case: Case, person: str, decision: Decision) -> None:
    requests = case.state.requests
    for text in decision.items:
        requests.append(EvidenceRequest(id=f"r{len(requests) + 1}", text=text.strip(), by=person))
    routing.route(case, Act.REQUEST_EVIDENCE, quietly=True)
    case.mark(MarkKind.HELD)


def _take_over(case: Case, person: str, decision: Decision) -> None:
    why = reason("taken_over", _("%(by)s took it over: %(reason)s"), by=person, reason=_sentence(decision.reason))
    case.close(Act.TAKE_OVER, Status.TAKEN_OVER, why)
    case.state.void_votes()
    case.state.takeover = Takeover(by=person, at=case.now)
    case.mark(MarkKind.HELD)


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
        raise invalid("result", detail="This field is required.")
    takeover.result = decision.result
    why = reason("takeover_finished", _ENDINGS[decision.result], by=person, reason=_sentence(decision.reason))
    case.mark(MarkKind.HELD)
    if state.admission:
        case.move(Act.FINISH_TAKEOVER, Status.ADMITTED, why)
    elif decision.result is TakeoverResult.HANDED_BACK:
        # The deadline stood still while a person had the card.
        state.started_at += case.now - takeover.at
        state.gaps = (*state.gaps, why.model_copy(update={"code": "handed_back"}))
        routing.route(case, Act.FINISH_TAKEOVER, quietly=True)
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
}
