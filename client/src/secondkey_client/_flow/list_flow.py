"""Takes a list of actions to their admissions, one at a time, with one request that waits for them all.

Invariant: at most one action is admitted and unreported, so each preflight comes just before its action runs.
"""

import time
from collections import deque
from collections.abc import Sequence

from secondkey_client._flow import cleanup
from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.approval import ApprovalFlow
from secondkey_client._flow.options import OnRefused
from secondkey_client._protocol import errors
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.state import ParsedState
from secondkey_client._protocol.steps import Call, Steps

# As many as a reviewer can decide in one act, and half of what a server allows one agent by default.
MAX_OPEN = 500


class ListFlow:
    def __init__(self, flows: Sequence[ApprovalFlow], run: str, api: Api, on_refused: OnRefused | None) -> None:
        self._flows, self._run, self._api, self._on_refused = flows, run, api, on_refused
        self.refused: dict[int, errors.SecondkeyError] = {}
        self.already_done: list[int] = []
        self.unfinished = dict.fromkeys(range(len(flows)))
        """Neither admitted nor refused. Each is unsent, waiting, to be checked, or in hand."""
        self._unsent = deque(self.unfinished)
        self._waiting: dict[int, float] = {}
        """When each needs attention even if its card does not change, on the monotonic clock."""
        self._to_check: deque[int] = deque()
        self._in_hand: int | None = None
        self._running: Admitted | None = None
        self._has_run_to_its_end = False
        self._version: str | None = None

    def next(self) -> Steps[Admitted | None]:
        """Reports the action that has just run, and returns the next admission, or None after the last."""
        yield from self._report_finished()
        while self.unfinished:
            if self._unsent and len(self._waiting) + len(self._to_check) < MAX_OPEN:
                index = self._unsent.popleft()
                yield from self._advance(index, self._flows[index].open_in_list())
            elif self._to_check:
                index = self._to_check.popleft()
                yield from self._advance(index, self._flows[index].admit_if_ready())
                if self._running:
                    return self._running
            else:
                yield from self._wait()
        return None

    def close(self, error: BaseException | None) -> Steps[None]:
        """Reports the action that was running, and withdraws the cards of those that have not run."""
        running, in_hand, self._running, self._in_hand = self._running, self._in_hand, None, None
        left = [self._flows[index].progress for index in self.unfinished if index != in_hand]
        try:
            if running:
                yield from self._report_last(running, error)
            elif error and in_hand is not None:
                yield from cleanup.give_up(self._flows[in_hand].progress, error)
        except errors.NotReported as failure:
            yield from cleanup.withdraw_all(left)
            if error is None:
                raise
            errors.logger().warning("%s", failure)
        else:
            yield from cleanup.withdraw_all(left)

    def _advance(self, index: int, steps: Steps[Admitted | None]) -> Steps[None]:
        flow, self._in_hand = self._flows[index], index
        before = flow.progress.state
        try:
            admitted = yield from steps
        except (errors.Refused, errors.InvalidRequest) as error:
            yield from self._set_aside(index, error)
            return
        if admitted:
            admitted.index = index
            self._running, self._has_run_to_its_end = admitted, False
            del self.unfinished[index]
        elif flow.state.next == "wait":
            self._waiting[index] = time.monotonic() + flow.seconds_until_due()
            if before is None or before.seq != flow.state.seq:
                # The server's last answer may not describe this card, so the next must not be held back.
                self._version = None
        else:
            self._to_check.append(index)
        self._in_hand = None

    def _set_aside(self, index: int, error: errors.SecondkeyError) -> Steps[None]:
        yield from cleanup.give_up(self._flows[index].progress, error)
        self._in_hand = None
        del self.unfinished[index]
        if _has_succeeded_before(error):
            self.already_done.append(index)
            return
        self.refused[index] = error
        if self._on_refused:
            yield Call(self._on_refused, index, error)

    def _wait(self) -> Steps[None]:
        seconds = min(self._waiting.values()) - time.monotonic()
        seqs, self._version = yield from self._api.wait_for_run(self._run, self._version, seconds)
        now = time.monotonic()
        for index, due_at in sorted(self._waiting.items()):
            state = self._flows[index].state
            # A card that was revised into another run is never listed, and is read after every wait.
            if due_at <= now or seqs.get(state.id) != state.seq:
                del self._waiting[index]
                self._to_check.append(index)

    def _report_finished(self) -> Steps[None]:
        if self._running is None:
            return
        # It stays in `_running` meanwhile, so that Ctrl-C during the report does not lose the outcome.
        self._has_run_to_its_end = True
        try:
            yield from cleanup.report(self._flows[self._running.index].progress, self._running, None)
        except errors.NotReported:
            self._running = None
            raise
        self._running = None

    def _report_last(self, running: Admitted, error: BaseException | None) -> Steps[None]:
        progress = self._flows[running.index].progress
        if self._has_run_to_its_end:
            yield from cleanup.report(progress, running, None, in_a_hurry=True)
            return
        if error is None and not running._has_stated_outcome:
            # A `break` may stand before the work or after it, and so may an exception that was caught outside the loop.
            running.set_outcome("unknown", "The loop was left during this action, with no outcome stated.")
        yield from cleanup.report(progress, running, error)


def _has_succeeded_before(error: errors.SecondkeyError) -> bool:
    state = error.state
    if not (isinstance(error, errors.AlreadyAdmitted) and isinstance(state, ParsedState)):
        return False
    return (state.next, state.result) == ("stop", "succeeded")
