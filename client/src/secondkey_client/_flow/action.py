"""`Action`, which drives one call's approval flow, as a context manager or step by step."""

from typing import TypeVar

from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.approval import ApprovalFlow
from secondkey_client._flow.cleanup import give_up, report
from secondkey_client._protocol.state import CardState
from secondkey_client._protocol.steps import Steps, Transport, aperform, aperform_shielded, perform

T = TypeVar("T")


class Action:
    """One call that needs admission. Use it once: in `with` or `async with`, or through one of its methods."""

    def __init__(self, transport: Transport, flow: ApprovalFlow) -> None:
        self._transport = transport
        self._flow = flow
        self._unused = [flow]

    def submit(self) -> CardState:
        """Puts the card before people, and neither waits nor spends it. A later call with the same key picks it up."""
        return self._perform(self._flow.submit())

    async def asubmit(self) -> CardState:
        return await self._aperform(self._flow.submit())

    def admit(self) -> Admitted:
        """Waits for the admission of an action that runs elsewhere. Report its outcome with `Secondkey.report`."""
        return self._perform(self._flow.admit())

    async def aadmit(self) -> Admitted:
        return await self._aperform(self._flow.admit())

    def __enter__(self) -> Admitted:
        self._admitted = self.admit()
        return self._admitted

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        perform(self._transport, report(self._flow.progress, self._admitted, error))

    async def __aenter__(self) -> Admitted:
        self._admitted = await self.aadmit()
        return self._admitted

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await aperform_shielded(self._transport, report(self._flow.progress, self._admitted, error))

    def _answer(self) -> CardState:
        return self._perform(self._flow.answer())

    async def _aanswer(self) -> CardState:
        return await self._aperform(self._flow.answer())

    def _perform(self, steps: Steps[T]) -> T:
        self._use()
        try:
            return perform(self._transport, steps)
        except BaseException as error:
            perform(self._transport, give_up(self._flow.progress, error))
            raise

    async def _aperform(self, steps: Steps[T]) -> T:
        self._use()
        try:
            return await aperform(self._transport, steps)
        except BaseException as error:
            await aperform_shielded(self._transport, give_up(self._flow.progress, error))
            raise

    def _use(self) -> None:
        # A second use would repeat the attempt, which the server takes for a lost reply and allows again.
        try:
            self._unused.pop()
        except IndexError:
            raise RuntimeError("An action is entered once. Call action() again for another run.") from None
