"""One action's way from submission to admission.

Invariant: `admit` returns only after the server has answered this attempt with `allowed`.
"""

import contextlib
import math
import time
from datetime import datetime, timezone

from secondkey_client._flow import cleanup, refusals
from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.draft import Draft, random_id
from secondkey_client._flow.evidence import MOST_REVISIONS_WITHOUT_WAITING, Upkeep
from secondkey_client._flow.options import CallOptions
from secondkey_client._flow.resume import PickUp
from secondkey_client._protocol import errors
from secondkey_client._protocol.api import Api, Verdict
from secondkey_client._protocol.retries import Patience
from secondkey_client._protocol.state import Reading
from secondkey_client._protocol.steps import Call, Steps


class Gate:
    def __init__(self, draft: Draft, options: CallOptions, patience: Patience) -> None:
        if options.timeout is not None and not (isinstance(options.timeout, int | float) and options.timeout >= 0):
            raise ValueError("timeout must be a number of seconds, 0 or more, or None.")
        if options.keep_open and draft.has_own_key:
            raise ValueError("keep_open needs a key, by which a later call can find the card.")
        self._draft = draft
        self._options = options
        self._patience = patience
        self._pick_up = PickUp(draft) if options.pick_up else None
        self._deadline = math.inf
        self._api = Api(patience)
        # One attempt for the whole call, so that a request which the server took late is still known as ours.
        self._trail = cleanup.Trail(self._pick_up.new_attempt() if self._pick_up else random_id())
        self._upkeep = Upkeep(draft, options, self._trail)
        self._told: Reading | None = None

    def submit(self) -> Steps[Reading]:
        state = (yield from self._open()).state
        with contextlib.suppress(errors.EvidenceNeeded):
            while True:
                yield from self._notice(state)
                if state.next != "revise":
                    break
                state = yield from self._upkeep.mend(self._api, state)
        return state

    def admit(self) -> Steps[Admitted]:
        verdict = yield from self._open(admit=not self._options.runs_code_before_preflight)
        while not verdict.allowed:
            # These refusals leave the card as it was, so asking again would change nothing.
            if verdict.code == "paused" or (verdict.code and verdict.state.next == "preflight"):
                self._trail.state = verdict.state
                raise refusals.of_preflight(verdict.code, verdict.detail, verdict.state)
            state = yield from self._decided(verdict.state)
            if state.next != "preflight":
                raise refusals.of_state(state)
            verdict = yield from self._preflight(state)
        return Admitted(self._draft.args(), verdict.state)

    def answer(self) -> Steps[Reading]:
        state = yield from self._decided((yield from self._open()).state)
        if state.status != "answered":
            raise refusals.of_state(state)
        return state

    def give_up(self, error: BaseException) -> Steps[None]:
        return cleanup.give_up(self._trail, error, self._patience, keep_open=self._options.keep_open)

    def report(self, admitted: Admitted, error: BaseException | None) -> Steps[None]:
        return cleanup.report(self._trail, admitted, error, self._patience)

    def _open(self, *, admit: bool = False) -> Steps[Verdict]:
        if self._options.timeout is not None:
            self._deadline = time.monotonic() + self._options.timeout
        if not self._options.keep_open:
            self._api = Api(Patience(self._patience.request_timeout, self._patience.retry_for, self._deadline))
        self._draft.take_reading((yield from self._upkeep.read_evidence(datetime.now(timezone.utc))))
        verdict, is_ours = yield from self._first_state(admit)
        state = self._trail.state = verdict.state
        self._upkeep.own_digest = state.digest if is_ours else None
        if self._upkeep.take_in(state) and state.is_in_play:
            return Verdict((yield from self._upkeep.send_revision(self._api, state)), allowed=False)
        return verdict

    def _first_state(self, admit: bool) -> Steps[tuple[Verdict, bool]]:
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
        # Under a key that the caller chose, the card may be one that another call is waiting on.
        self._trail.owns_key = self._draft.has_own_key or self._pick_up is not None
        self._trail.submission, self._trail.submitted_with_attempt = self._draft.card(), admit
        return (yield from self._api.submit(self._trail.submission, self._trail.attempt if admit else None))

    def _decided(self, state: Reading) -> Steps[Reading]:
        while True:
            yield from self._notice(state)
            if state.next == "wait":
                state = yield from self._wait(state)
            elif state.next == "revise":
                state = yield from self._upkeep.mend(self._api, state)
            else:
                return state

    def _notice(self, state: Reading) -> Steps[None]:
        before, self._told, self._trail.state = self._told, state, state
        self._upkeep.take_in(state)
        changed = before is None or (before.status, before.digest) != (state.status, state.digest)
        if changed and self._options.on_state:
            yield Call(self._options.on_state, state)

    def _wait(self, state: Reading) -> Steps[Reading]:
        self._check_time(state)
        # One refresh between waits at most, or evidence that cannot be made younger would keep the loop spinning.
        if self._upkeep.seconds_until_aging(state) < 1 and not self._upkeep.revisions_without_waiting:
            present = yield from self._upkeep.read_evidence(state.now)
            if self._draft.take_reading(present):
                return (yield from self._upkeep.send_revision(self._api, state))

        self._upkeep.revisions_without_waiting = 0
        seconds = min(self._upkeep.seconds_until_aging(state), self._deadline - time.monotonic())
        return (yield from self._api.wait(state, seconds))

    def _preflight(self, state: Reading) -> Steps[Verdict]:
        if self._upkeep.revisions_without_waiting > MOST_REVISIONS_WITHOUT_WAITING:
            raise refusals.of_preflight("evidence_not_ready", "The evidence changes each time it is read.", state)
        present = yield from self._upkeep.read_evidence(state.now)
        if not self._draft.has_same_items(present):
            self._draft.take_reading(present)
            return Verdict((yield from self._upkeep.send_revision(self._api, state)), allowed=False)
        request = self._draft.preflight(present) | {"attempt": self._trail.attempt, "digest": state.digest}
        self._trail.sent_preflight = True
        return (yield from self._api.preflight(state.id, request))

    def _check_time(self, state: Reading) -> None:
        if self._deadline <= time.monotonic():
            raise refusals.pending(state) if self._options.keep_open else refusals.timed_out(state)
