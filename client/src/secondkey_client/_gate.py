"""One action's way from submission to outcome.

Invariant: `admit` returns only after the server has answered this attempt's preflight with `allowed`.
"""

import contextlib
import logging
import math
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from secondkey_client import _errors as errors
from secondkey_client import _refusals as refusals
from secondkey_client._admitted import Admitted, outcome_of
from secondkey_client._api import Api
from secondkey_client._draft import Draft, Items, dated
from secondkey_client._pick_up import PickUp
from secondkey_client._retries import Patience
from secondkey_client._state import CardState, Reading
from secondkey_client._steps import Call, Steps

# Ends a callback that never satisfies the server, and evidence that changes at every reading.
MOST_REVISIONS_WITHOUT_WAITING = 5
PARTING_TIMEOUT = 3.0

log = logging.getLogger("secondkey_client")

ReadEvidence = Callable[[], Iterable[Mapping[str, Any]] | Awaitable[Iterable[Mapping[str, Any]]]]
Revise = Callable[[CardState], Mapping[str, Any] | Awaitable[Mapping[str, Any] | None] | None]
OnState = Callable[[CardState], object]


@dataclass(frozen=True)
class Callbacks:
    read_evidence: ReadEvidence | None
    revise: Revise | None
    on_state: OnState | None


@dataclass(frozen=True)
class Manner:
    timeout: float | None
    keep_open: bool
    pick_up: bool = False


class Gate:
    def __init__(self, draft: Draft, callbacks: Callbacks, patience: Patience, manner: Manner) -> None:
        if manner.timeout is not None and not manner.timeout >= 0:
            raise ValueError("timeout must be 0 or more seconds, or None.")
        if manner.keep_open and draft.has_own_key:
            raise ValueError("keep_open needs a key, by which a later call can find the card.")
        self._draft = draft
        self._callbacks = callbacks
        self._patience = patience
        self._manner = manner
        self._pick_up = PickUp(draft) if manner.pick_up else None
        self._deadline = math.inf
        self._api = Api(patience)
        self._state: Reading | None = None
        self._told: Reading | None = None
        self._attempt: str | None = None
        self._may_have_made_card = False
        self._own_digest: str | None = None
        self._revisions_without_waiting = 0

    def submit(self) -> Steps[Reading]:
        state = yield from self._open()
        with contextlib.suppress(errors.EvidenceNeeded):
            while True:
                yield from self._notice(state)
                if state.next != "revise":
                    break
                state = yield from self._mend(state)
        return state

    def admit(self) -> Steps[Admitted]:
        result: Admitted | Reading = yield from self._open()
        while isinstance(result, Reading):
            state = yield from self._decided(result)
            if state.next != "preflight":
                raise refusals.of_state(state)
            result = yield from self._preflight(state)
        return result

    def answer(self) -> Steps[Reading]:
        state = yield from self._decided((yield from self._open()))
        if state.status != "answered":
            raise refusals.of_state(state)
        return state

    def give_up(self, error: BaseException) -> Steps[None]:
        """After `admit` raised: leaves no card before people that nobody waits for, and no admission unreported."""
        if isinstance(error, errors.SecondkeyError):
            error.state = error.state or self._state
        api = Api(self._parting_patience())
        stays = self._manner.keep_open and not isinstance(error, errors.EffectUnknown)
        # Each is one quick try. The card's deadlines cover what is missed.
        with contextlib.suppress(errors.SecondkeyError):
            state = self._state
            if state is None and not stays and self._may_have_unseen_card(error):
                state = next(iter((yield from api.cards(key=self._draft.key))), None)
            if state and not stays and _leaves_ghost(state, error):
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

    def _open(self) -> Steps[Reading]:
        if self._manner.timeout is not None:
            self._deadline = time.monotonic() + self._manner.timeout
        if not self._manner.keep_open:
            self._api = Api(replace(self._patience, deadline=self._deadline))
        self._draft.take_reading((yield from self._read_evidence(datetime.now(timezone.utc))))
        state, is_ours = yield from self._first_state()
        self._state, self._own_digest = state, state.digest if is_ours else None
        if self._take_in(state) and state.next in ("wait", "revise", "preflight"):
            return (yield from self._send_revision(state))
        return state

    def _first_state(self) -> Steps[tuple[Reading, bool]]:
        if self._pick_up:
            self._draft.key = yield from self._pick_up.key(self._api)
            if self._draft.key != self._pick_up.own_key:
                try:
                    return (yield from self._api.submit(self._draft.card()))
                except errors.InvalidRequest as error:
                    # The same action on other terms, which needs a card of its own.
                    if error.code != "key_reused" or self._pick_up.has_spent(error.state):
                        raise
                    self._draft.key = self._pick_up.own_key
        # Under the caller's own key, the card may be one that another call is waiting on.
        self._may_have_made_card = self._draft.has_own_key or self._pick_up is not None
        return (yield from self._api.submit(self._draft.card()))

    def _decided(self, state: Reading) -> Steps[Reading]:
        while True:
            yield from self._notice(state)
            if state.next == "wait":
                state = yield from self._wait(state)
            elif state.next == "revise":
                state = yield from self._mend(state)
            else:
                return state

    def _take_in(self, state: Reading) -> bool:
        """Takes over what others changed. True if this call has evidence that the card lacks."""
        if state.digest == self._own_digest:
            return False
        self._own_digest = state.digest
        if state.edited_args is not None:
            self._draft.take_edit(state.edited_args)
        return self._draft.take_revision(state.card, [age.id for age in state.ages if not age.usable])

    def _notice(self, state: Reading) -> Steps[None]:
        before, self._told, self._state = self._told, state, state
        self._take_in(state)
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
        seconds = min(self._seconds_until_aging(state), self._deadline - time.monotonic())
        return (yield from self._api.wait(state, seconds))

    def _seconds_until_aging(self, state: Reading) -> float:
        """By the server's clock alone."""
        moments = [age.aging_at for age in state.ages if age.aging_at and self._draft.can_refresh(age.id)]
        return (min(moments) - state.now).total_seconds() if moments else math.inf

    def _mend(self, state: Reading) -> Steps[Reading]:
        if self._revisions_without_waiting >= MOST_REVISIONS_WITHOUT_WAITING:
            raise refusals.of_state(state)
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
        after, taken = yield from self._api.revise(state, self._draft.card())
        if taken:
            self._own_digest = after.digest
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
        self._attempt = self._attempt or (self._pick_up.new_attempt() if self._pick_up else uuid.uuid4().hex)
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
        if self._deadline <= time.monotonic():
            raise refusals.pending(state) if self._manner.keep_open else refusals.timed_out(state)

    def _may_have_unseen_card(self, error: BaseException) -> bool:
        return self._may_have_made_card and not isinstance(error, errors.InvalidRequest | errors.Unauthorized)

    def _parting_patience(self) -> Patience:
        return Patience(min(self._patience.request_timeout, PARTING_TIMEOUT), retry_for=0)


def _leaves_ghost(state: Reading, error: BaseException) -> bool:
    """Whether the card could still come before people. One that needs evidence is left, so that it can be revised."""
    if isinstance(error, errors.EvidenceNeeded | errors.CardChanged):
        return False
    return state.status != "admitted" and state.next != "stop"
