"""The last check before an action runs, which spends its approval."""

from datetime import timedelta
from hashlib import sha256

from admission.base import jsontext, patterns
from admission.base.errors import Conflict, FieldError, Invalid
from admission.base.reasons import Reason, listed, reason
from admission.base.reasons import gettext_noop as _
from admission.base.schema import ByLabel, Document, Label, Many, Name, Place
from admission.card.document import Action, Execution, comparable
from admission.card.facts import BlockKind, HistoryKind
from admission.card.lifecycle import GRANTED, Act, Actor, Status
from admission.routing import router
from admission.state.card_state import Admission
from admission.state.case import Case, paused

REPLAY_WINDOW = timedelta(seconds=60)

# Reasons that name the cause of a refusal themselves, most telling first.
_CAUSES = ("approval_expired", "approval_evidence_mismatch", "evidence_not_ready", *BlockKind)


class Preflight(Document):
    """What is about to run, read from the call itself and not copied from the card."""

    attempt: Label
    """New for each try. Send the same one again only when a reply was lost."""
    digest: Name
    environment: Name | None = None
    action: Action
    targets: Many[Place] | None = None
    execution: Execution | None = None
    """Required if the card has one."""
    evidence_versions: ByLabel[Label] = {}
    """The present version of each evidence item that has one."""


def admit(case: Case, request: Preflight) -> bool:
    """Spends the approval of a case that has caught up, or raises. Returns True for a replay, which spends nothing."""
    state = case.state
    request = request.model_copy(update={"environment": request.environment or case.agent.only_environment})
    fingerprint = sha256(jsontext.canonical(request.plain()).encode()).hexdigest()
    if state.admission:
        _check_replay(case, state.admission, fingerprint)
        return True
    if case.pause and state.is_open:
        raise Conflict(paused(case.pause))
    if request.digest != state.digest:
        raise Conflict(reason("card_changed", _("The card has another digest now. Read it again.")))
    if state.status not in GRANTED:
        raise Conflict(_cause(case))
    _check_complete(case, request)
    _check_same_scope(case, request)
    _check_same_evidence(case, request)

    report_by = case.now + state.requirements.terms.report_within
    state.admission = Admission(attempt=request.attempt, at=case.now, report_by=report_by, request=fingerprint)
    # What was found about an earlier attempt says nothing of this one.
    state.known = state.lost_since = None
    state.lost_in_failover = False
    case.move(Act.PREFLIGHT, Status.ADMITTED, *state.reasons)
    if state.has_reason("spot_check"):
        case.mark(HistoryKind.CHECKED)
    case.record("admitted", Actor.AGENT, revision=state.revision, approvers=state.approvers)
    return False


def _check_replay(case: Case, admission: Admission, fingerprint: str) -> None:
    state = case.state
    untouched = state.outcome is None and state.known is None and state.status is Status.ADMITTED
    if fingerprint != admission.request or case.now - admission.at > REPLAY_WINDOW or not untouched or state.lost_since:
        raise Conflict(reason("already_admitted", _("This approval is spent. Another run needs a new card.")))
    if case.pause:
        raise Conflict(paused(case.pause))
    # The agent never got the first answer, so it would run the action on the strength of this one.
    if blocks := case.assessment.held.blocks:
        raise Conflict(_policy_changed(blocks[0].message))


def _policy_changed(why: str) -> Reason:
    return reason("policy_changed", _("What allowed this no longer suffices. %(why)s"), why=why)


def _cause(case: Case) -> Reason:
    state = case.state
    why = " ".join(each.message for each in state.reasons[:3])
    named = next((each for code in _CAUSES for each in state.reasons if each.code == code), None)
    if state.is_open and state.lost_to_policy and (named is None or state.requirements.blocks):
        return _policy_changed(why)
    if named and not state.requirements.blocks:
        return named
    return reason("not_approved", _("This card is %(status)s. %(why)s"), status=state.status, why=why)


def _check_complete(case: Case, request: Preflight) -> None:
    errors = [
        FieldError(("evidence_versions", item.id), "State the version that this evidence has now.")
        for item in case.card.evidence
        if item.version and item.id not in request.evidence_versions
    ]
    if case.card.execution and not request.execution:
        errors.append(FieldError(("execution",), "The card has an execution, so state it as it is now."))
    if request.environment is None:
        errors.append(FieldError(("environment",), "This agent is granted several environments, so name one."))
    if errors:
        raise Invalid(errors)


def _check_same_scope(case: Case, request: Preflight) -> None:
    card = case.card
    same = {
        "environment": request.environment == card.environment,
        "action": request.action.fingerprint(card.environment) == card.fingerprint,
        "execution": comparable(request.execution) == comparable(card.execution),
        "targets": set(map(patterns.resolved, request.targets or ())) <= set(case.state.requirements.targets),
    }
    if differing := [name for name, equal in same.items() if not equal]:
        case.record("preflight_refused", Actor.AGENT, code="approval_scope_mismatch", differs=differing)
        text = _("This is not what was approved. It differs in: %(names)s.")
        raise Conflict(reason("approval_scope_mismatch", text, names=listed(differing)))


def _check_same_evidence(case: Case, request: Preflight) -> None:
    versions = request.evidence_versions
    if changed := [item.id for item in case.card.evidence if item.version and versions[item.id] != item.version]:
        text = _("This evidence has changed since the card was written: %(ids)s.")
        why = reason("approval_evidence_mismatch", text, ids=listed(changed))
        case.record("preflight_refused", Actor.AGENT, code=why.code)
        case.state.void_votes()
        case.state.gaps = (*case.state.gaps, why)
        router.route(case, Act.REROUTE)
        raise Conflict(why)
