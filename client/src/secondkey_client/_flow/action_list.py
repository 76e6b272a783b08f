"""`ActionList`, which drives a list's flow as a loop inside a `with` or `async with` block."""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterable, Iterator

from secondkey_client._flow import refusals
from secondkey_client._flow.action import Action
from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.approval import ApprovalFlow
from secondkey_client._flow.list_flow import ListFlow
from secondkey_client._flow.options import OnRefused
from secondkey_client._protocol import errors
from secondkey_client._protocol.api import Api
from secondkey_client._protocol.steps import Transport, aperform, aperform_shielded, perform


class ActionList:
    """Yields each action as it is admitted. Asking for the next one reports that the one before has run."""

    def __init__(
        self, transport: Transport, api: Api, actions: Iterable[Action], run: str, on_refused: OnRefused | None
    ) -> None:
        if not (isinstance(run, str) and run.strip()):
            raise ValueError("run must be a name, such as a job's id.")
        self._transport = transport
        self._flow = ListFlow(_flows_of(list(actions), transport, run.strip()), run.strip(), api, on_refused)
        self._raises_refusals = on_refused is None
        self._is_entered = self._is_closed = False
        self._advancing = threading.Lock()

    @property
    def refused(self) -> dict[int, errors.SecondkeyError]:
        """Why each refused action did not run, by its place in the list."""
        return dict(sorted(self._flow.refused.items()))

    @property
    def already_done(self) -> list[int]:
        """The places of the actions that an earlier call with the same key ran with success."""
        return sorted(self._flow.already_done)

    @property
    def remaining(self) -> list[int]:
        """The places of the actions that are neither admitted nor refused. After the block, those never reached."""
        return list(self._flow.unfinished)

    def __enter__(self) -> "ActionList":
        if self._is_entered:
            raise RuntimeError("A list is entered once. Call actions() again for another run.")
        self._is_entered = True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._close(error)
        self._tell_of_refusals(error)

    async def __aenter__(self) -> "ActionList":
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._aclose(error)
        self._tell_of_refusals(error)

    def __iter__(self) -> "ActionList":
        return self

    def __aiter__(self) -> "ActionList":
        return self

    def __length_hint__(self) -> int:
        """Stops `list()` and `sorted()`, which would report every action as done before any had run."""
        raise RuntimeError("Run each action inside the loop. Taking the next one reports this one as done.")

    def __next__(self) -> Admitted:
        with self._alone():
            try:
                admitted = None if self._is_closed else perform(self._transport, self._flow.next())
            except BaseException as error:
                self._close(error)
                raise
        if admitted is None:
            raise StopIteration
        return admitted

    async def __anext__(self) -> Admitted:
        with self._alone():
            try:
                admitted = None if self._is_closed else await aperform(self._transport, self._flow.next())
            except BaseException as error:
                await self._aclose(error)
                raise
        if admitted is None:
            raise StopAsyncIteration
        return admitted

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._is_entered:
            raise RuntimeError("Loop inside `with sk.actions(...) as batch:`, which withdraws what has not run.")
        if not self._advancing.acquire(blocking=False):
            raise RuntimeError("A list runs one action at a time, so only one thread or task may loop over it.")
        try:
            yield
        finally:
            self._advancing.release()

    def _close(self, error: BaseException | None) -> None:
        if not self._is_closed:
            self._is_closed = True
            perform(self._transport, self._flow.close(error))

    async def _aclose(self, error: BaseException | None) -> None:
        if not self._is_closed:
            self._is_closed = True
            await aperform_shielded(self._transport, self._flow.close(error))

    def _tell_of_refusals(self, error: BaseException | None) -> None:
        if self._raises_refusals and self._flow.refused:
            if error is None:
                raise refusals.some_refused(self.refused)
            errors.logger().warning("%s", refusals.some_refused(self.refused))


def _flows_of(actions: list[Action], transport: Transport, run: str) -> list[ApprovalFlow]:
    if not all(isinstance(each, Action) and each._transport is transport for each in actions):
        raise TypeError("Make each item of the list with action(), on the same Secondkey.")
    flows = [each._flow for each in actions]
    for key, count in Counter(each.key for each in flows).items():
        if count > 1:
            raise ValueError(f"{count} actions of the list have the key '{key}'. Each needs its own.")
    for flow in flows:
        flow.check_fits_list(run)
    for action in actions:
        action._use()
        action._flow.join_list(run)
    return flows
