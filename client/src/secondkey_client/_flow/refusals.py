"""Builds the exception for a card that was not admitted, with a message for the model."""

from secondkey_client._protocol import errors
from secondkey_client._protocol.state import ParsedState

_BY_STATUS: dict[str, type[errors.Refused]] = {
    "blocked": errors.Blocked,
    "needs_evidence": errors.EvidenceNeeded,
    "rejected": errors.Rejected,
    "stopped": errors.Stopped,
    "taken_over": errors.TakenOver,
    "expired": errors.Expired,
    "withdrawn": errors.Withdrawn,
}
_BY_PREFLIGHT_CODE: dict[str, type[errors.Refused]] = {
    "paused": errors.Paused,
    "card_changed": errors.CardChanged,
    "approval_scope_mismatch": errors.CardChanged,
}


def for_state(state: ParsedState) -> errors.Refused:
    if state.status == "admitted":
        # The server's message is for the attempt that was admitted, and would read as a go-ahead here.
        outcome = state.data.get("outcome")
        result = outcome.get("result") if isinstance(outcome, dict) else "not reported"
        text = f"This card's one use is spent (outcome: {result}), so this call did not run. Do not repeat it blindly."
        if state.next == "observe" and state.data.get("unsettled"):
            text += " Nobody knows whether it took effect. Look, and record an observation on this card."
        return _refusal(errors.AlreadyAdmitted, text, "already_admitted", state)
    if state.next == "observe":
        return _refusal(errors.EffectUnknown, state.message, "effect_unknown", state)
    kind = _BY_STATUS.get(state.status, errors.Refused)
    return _refusal(kind, state.message, next(iter(state.codes), state.status), state)


def for_preflight(code: str, detail: str, state: ParsedState) -> errors.Refused:
    """Describes a refused admission that left the card as it was, so that the card's own message omits the cause."""
    text = f"Refused just before running. {detail} Do not run the action."
    return _refusal(_BY_PREFLIGHT_CODE.get(code, errors.Refused), text, code, state)


def timed_out(state: ParsedState) -> errors.Refused:
    text = "The action was not allowed within the time this call could wait. Do not run it. Ask again if it is needed."
    return _refusal(errors.TimedOut, text, "wait_timed_out", state)


def pending(state: ParsedState) -> errors.Refused:
    text = f"{state.message} It has not run. To go on waiting, make the same call again."
    return _refusal(errors.Pending, text, "pending", state)


def crossed_rejection(state: ParsedState) -> errors.Refused:
    return _refusal(errors.Rejected, f"Rejected. {state.rejections[-1]} Do not run the action.", "rejected", state)


def _refusal(kind: type[errors.Refused], text: str, code: str, state: ParsedState) -> errors.Refused:
    return kind(f"{text} Card: {state.url}", code=code, state=state)
