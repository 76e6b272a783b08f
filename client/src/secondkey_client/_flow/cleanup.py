"""How a call ends: it reports its outcome, or tidies up after a wait that failed."""

import contextlib
import logging
from dataclasses import dataclass

from secondkey_client._flow.admitted import Admitted, outcome_of
from secondkey_client._protocol import errors
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.retries import Patience
from secondkey_client._protocol.state import Reading
from secondkey_client._protocol.steps import Steps

PARTING_TIMEOUT = 3.0

log = logging.getLogger("secondkey_client")


@dataclass
class Trail:
    """What a call may have left on the server so far."""

    own_key: str | None = None
    """Of a card that this call may have made, even if no reply came."""
    state: Reading | None = None
    attempt: str | None = None


def give_up(trail: Trail, error: BaseException, patience: Patience, *, keep_open: bool) -> Steps[None]:
    """Leaves no card before people that nobody waits for, and no admission unreported."""
    if isinstance(error, errors.SecondkeyError):
        error.state = error.state or trail.state
    api = Api(_brief(patience))
    stays = keep_open and not isinstance(error, errors.EffectUnknown)
    # Each is one quick try. The card's deadlines cover what is missed.
    with contextlib.suppress(errors.SecondkeyError):
        state, was_turned_away = trail.state, isinstance(error, errors.InvalidRequest | errors.Unauthorized)
        if state is None and not stays and trail.own_key and not was_turned_away:
            state = next(iter((yield from api.cards(key=trail.own_key))), None)
        if state and not stays and _leaves_ghost(state, error):
            yield from api.withdraw(state.id)
            return
    with contextlib.suppress(errors.SecondkeyError):
        # The preflight may have been admitted unheard. If another attempt was, the server refuses this.
        if trail.state and trail.attempt and trail.state.admitted_attempt in (None, trail.attempt):
            outcome = {"attempt": trail.attempt, "result": "not_executed", "detail": "No admission was received."}
            if trail.state.admitted_attempt or not isinstance(error, errors.Refused):
                yield from api.report(trail.state.id, outcome)


def report(trail: Trail, admitted: Admitted, error: BaseException | None, patience: Patience) -> Steps[None]:
    outcome = outcome_of(admitted, error)
    interrupted = error is not None and not isinstance(error, Exception)
    api = Api(_brief(patience) if interrupted else patience)
    try:
        admitted.state = yield from api.report(admitted.state.id, outcome | {"attempt": trail.attempt})
    except errors.SecondkeyError as failure:
        text = (
            f"The action was admitted and its result is '{outcome['result']}', but Secondkey did not record that "
            f"({failure.code}). Do not run it again. Record an observation on the card: {admitted.state.url}"
        )
        if error is None:
            raise errors.NotReported(text, code="not_reported", state=admitted.state) from failure
        log.warning("%s", text)


def _brief(patience: Patience) -> Patience:
    return Patience(min(patience.request_timeout, PARTING_TIMEOUT), retry_for=0)


def _leaves_ghost(state: Reading, error: BaseException) -> bool:
    """Whether the card could still come before people. One that needs evidence is left, so that it can be revised."""
    if isinstance(error, errors.EvidenceNeeded | errors.CardChanged):
        return False
    return state.status != "admitted" and state.next != "stop"
