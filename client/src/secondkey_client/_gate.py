"""One action's way from submission to outcome.

Invariant: `admit` returns only after the server has answered this attempt's preflight with `allowed`.
"""

import contextlib
import logging
import math
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from secondkey_client import _errors as errors
from secondkey_client import _refusals as refusals
from secondkey_client._admitted import Admitted, outcome_of
from secondkey_client._api import Api
from secondkey_client._draft import Draft, Items, dated
from secondkey_client._retries import Patience
from secondkey_client._state import CardState, Reading
from secondkey_client._steps import Call, Sleep, Steps

# Under the minute after which many proxies drop a silent request.
LONGEST_WAIT = 50
PAUSE_AFTER_EMPTY_WAIT = 0.5
# Ends a callback that never satisfies the server, and evidence that changes at every reading.
MOST_REVISIONS_WITHOUT_WAITING = 5
PARTING_TIMEOUT = 3.0

log = logging.getLogger("secondkey_client")


@dataclass(frozen=True)
class Callbacks:
    read_evidence: Callable[[], Iterable[Mapping[str, Any]]] | None
    revise: Callable[[CardState], Mapping[str, Any] | None] | None
    on_state: Callable[[CardState], object] | None


class Gate:
    def __init__(self, draft: Draft, callbacks: Callbacks, patience: Patience, timeout: float | None) -> None:
        self._draft = draft
        self._callbacks = callbacks
        self._patience = patience
        self._timeout = math.inf if timeout is None else timeout
        self._api = Api(patience)
        self._state: Reading | None = None
        self._attempt: str | None = None
        self._submitted = False
        self._revisions_without_waiting = 0

    def admit(self) -> Steps[Admitted]:
        self._api = Api(replace(self._patience, deadline=time.monotonic() + self._timeout))
        self._draft.take_reading((yield from self._read_evidence(datetime.now(timezone.utc))))
        self._submitted = True
        state = yield from self._api.submit(self._draft.card())
        while True:
            yield from self._notice(state)
            if state.next == "wait":
                state = yield from self._wait(state)
            elif state.next == "revise":
                state = yield from self._mend(state)
            elif state.next == "preflight":
                result = yield from self._preflight(state)
                if isinstance(result, Admitted):
                    return result
                state = result
            else:
                raise refusals.of_state(state)

    def give_up(self, error: BaseException) -> Steps[None]:
        """After `admit` raised: leaves no card before people that nobody waits for, and no admission unreported."""
        if isinstance(error, errors.SecondkeyError):
            error.state = error.state or self._state
        api = Api(self._parting_patience())
        # Each is one quick try. The card's deadlines cover what is missed.
        with contextlib.suppress(errors.SecondkeyError):
            state = self._state
            if state is None and self._may_have_unseen_card(error):
                state = yield from api.find(self._draft.key)
            if state and _leaves_ghost(state, error):
                yield from api.withdraw(state.id)
                return
        with contextlib.suppress(errors.SecondkeyError):
            # The preflight may have been admitted unheard. If another attempt was, the server refuses this.
            if self._state and self._attempt and self._state.admitted_attempt in (None, self._attempt):
                outcome = {"attempt": self._attempt, "result": "not_executed", "detail": "No admission was received."}
                if self._state.admitted_attempt or not isinstance(error, errors.Refused):
                    yield from api.report(self._state.id, outcome)

    def report(self, admitted: Admitted, error: BaseException | None) -> Steps[None]:
        outcome = outcome_of(admitted, error)
        interrupted = error is not None and not isinstance(error, Exception)
        api = Api(self._parting_patience() if interrupted else self._patience)
        try:
            admitted.state = yield from api.report(admitted.state.id, outcome | {"attempt": self._attempt})
        except errors.SecondkeyError as failure:
            text = (
                f"The action was admitted and its result is '{outcome['result']}', but Secondkey did not record that "
                f"({failure.code}). Do not run it again. Record an observation on the card: {admitted.state.url}"
            )
            if error is None:
                raise errors.NotReported(text, code="not_reported", state=admitted.state) from failure
            log.warning("%s", text)

    def _notice(self, state: Reading) -> Steps[None]:
        before, self._state = self._state, state
        if state.edited_args is not None:
            self._draft.take_edit(state.edited_args)
        changed = before is None or (before.status, before.digest) != (state.status, state.digest)
        if changed and self._callbacks.on_state:
            yield Call(self._callbacks.on_state, (state,))

    def _wait(self, state: Reading) -> Steps[Reading]:
        self._check_time(state)
        # One refresh between waits at most, or evidence that cannot be made younger would keep the loop spinning.
        if self._seconds_until_aging(state) < 1 and not self._revisions_without_waiting:
            present = yield from self._read_evidence(state.now)
            if self._draft.take_reading(present):
                return (yield from self._send_revision(state))

        self._revisions_without_waiting = 0
        seconds = max(1, int(min(LONGEST_WAIT, self._seconds_until_aging(state), self._api.patience.left)))
        started = time.monotonic()
        after = yield from self._api.wait(state, seconds)
        if after.next == "wait" and after.seq <= state.seq and time.monotonic() - started < PAUSE_AFTER_EMPTY_WAIT:
            yield Sleep(PAUSE_AFTER_EMPTY_WAIT)
        return after

    def _seconds_until_aging(self, state: Reading) -> float:
        """By the server's clock alone."""
        moments = [age.aging_at for age in state.ages if age.aging_at and self._draft.can_refresh(age.id)]
        return (min(moments) - state.now).total_seconds() if moments else math.inf

    def _mend(self, state: Reading) -> Steps[Reading]:
        if self._revisions_without_waiting >= MOST_REVISIONS_WITHOUT_WAITING:
            raise refusals.of_state(state)
        self._check_time(state)
        unusable = [age.id for age in state.ages if not age.usable and self._draft.is_live(age.id)]
        if unusable or "approval_evidence_mismatch" in state.codes:
            present = yield from self._read_evidence(state.now)
            if self._draft.take_reading(present, unusable):
                return (yield from self._send_revision(state))

        changes = (yield Call(self._callbacks.revise, (state,))) if self._callbacks.revise else None
        if not changes:
            raise refusals.of_state(state)
        self._draft.amend(changes, state.now)
        return (yield from self._send_revision(state))

    def _send_revision(self, state: Reading) -> Steps[Reading]:
        self._revisions_without_waiting += 1
        after = yield from self._api.revise(state, self._draft.card())
        if after.status != "rejected" and len(after.rejections) > len(state.rejections):
            # The revision crossed a rejection and reopened the card. The veto stands.
            self._state = after
            raise refusals.crossed_rejection(after)
        return after

    def _preflight(self, state: Reading) -> Steps[Admitted | Reading]:
        if self._revisions_without_waiting > MOST_REVISIONS_WITHOUT_WAITING:
            raise refusals.of_preflight("evidence_not_ready", "The evidence changes each time it is read.", state)
        present = yield from self._read_evidence(state.now)
        if not self._draft.has_same_items(present):
            self._draft.take_reading(present)
            return (yield from self._send_revision(state))

        # One for the whole call, so that a preflight which the server took late is still known as ours.
        self._attempt = self._attempt or uuid.uuid4().hex
        request = self._draft.preflight(present) | {"attempt": self._attempt, "digest": state.digest}
        verdict = yield from self._api.preflight(state.id, request)
        if verdict.allowed:
            return Admitted(self._draft.args(), verdict.state)
        if verdict.state.next == "preflight" or verdict.code == "paused":
            self._state = verdict.state
            raise refusals.of_preflight(verdict.code, verdict.detail, verdict.state)
        return verdict.state

    def _read_evidence(self, now: datetime) -> Steps[Items]:
        """`now` comes from the server's last reply, so the agent's clock cannot make evidence look newer or older."""
        if self._callbacks.read_evidence is None:
            return {}
        return dated((yield Call(self._callbacks.read_evidence)), now)

    def _check_time(self, state: Reading) -> None:
        if self._api.patience.left <= 0:
            raise refusals.timed_out(state)

    def _may_have_unseen_card(self, error: BaseException) -> bool:
        # Under the caller's own key, the card may be one that another call is waiting on.
        refused = isinstance(error, errors.InvalidRequest | errors.Unauthorized)
        return self._submitted and self._draft.has_own_key and not refused

    def _parting_patience(self) -> Patience:
        return Patience(min(self._patience.request_timeout, PARTING_TIMEOUT), retry_for=0)


def _leaves_ghost(state: Reading, error: BaseException) -> bool:
    """Whether the card could still come before people. One that needs evidence is left, so that it can be revised."""
    if isinstance(error, errors.EvidenceNeeded | errors.CardChanged):
        return False
    return state.status != "admitted" and state.next != "stop"
